"""Who speaks when, on one channel: cluster, resegment, and merge the voices that are alike."""

from itertools import pairwise

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.spans import Joined, Reader, read_spans
from spkprofile.features.activity import FRAME, RATE
from spkprofile.features.speaker_embedding import frame_embeddings, log_mel

STEP_FRAMES = 6  # a voice may change this often: every 0.2 s
STEP_SECONDS = STEP_FRAMES * FRAME / RATE
BLOCK_STEPS = 80  # embedded at once
WINDOW_STEPS, MOST_WINDOWS = 8, 1000  # that are clustered
MOST_VOICES, SECONDS_A_CLUSTER = 10, 5.0  # to start from
LEAST_SECONDS, LEAST_SHARE = 3.0, 0.02  # of the speech, for a voice that is not known to be there
CHANGE_COST = 2.0  # in steps' cosines
SAME_COSINE, SHORT_VOICE_SECONDS = 0.87, 4.5
SETTLED_SECONDS = 12.0  # past this, one speaker differs by mood and place, which do not average out


def diarise(read: Reader, spans: Array, speakers: int | None = None) -> Array:
    """A voice for each frame of the spans, from 0 in order of appearance. None finds how many."""
    speech = Joined(spans)
    frames = -(-speech.length // FRAME)
    if speakers == 1 or speech.length < 2 * RATE * (1 if speakers else LEAST_SECONDS):
        return np.zeros(frames, int)
    labels = label_steps(step_embeddings(read, speech), speakers)
    return labels.repeat(STEP_FRAMES)[:frames]


def step_embeddings(read: Reader, speech: Joined) -> Array:
    size, parts = BLOCK_STEPS * STEP_FRAMES * FRAME, []
    for start in range(0, speech.length, size):
        frames = frame_embeddings(log_mel(read_spans(read, speech.between(start, start + size))))
        parts.append(np.add.reduceat(frames, np.arange(0, len(frames), STEP_FRAMES)))
    return np.concatenate(parts)


def label_steps(steps: Array, speakers: int | None) -> Array:
    """From (T, D) embeddings."""
    seconds = len(steps) * STEP_SECONDS
    count = max(min(round(seconds / SECONDS_A_CLUSTER), MOST_VOICES), speakers or 2)
    windows = _windows(steps)
    steps = steps * (WINDOW_STEPS / np.linalg.norm(windows, axis=1).mean())
    totals = _first_clusters(windows, count)
    while True:
        labels = _resegmented(steps, totals, CHANGE_COST)
        if speakers and labels.max() + 1 < speakers:  # so some voices hardly differ
            return _resegmented(steps, _first_clusters(windows, speakers), CHANGE_COST / 10)
        totals = _totals(steps, labels)
        if len(totals) == (speakers or 1):
            return labels
        margins = _margins(totals, np.bincount(labels) * STEP_SECONDS)
        if margins.min() > 0 and not speakers:
            return labels
        kept, merged = np.unravel_index(margins.argmin(), margins.shape)
        totals[kept] += totals[merged]
        totals = np.delete(totals, merged, axis=0)


def _unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _totals(rows: Array, labels: Array) -> Array:
    return np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ rows


def _windows(steps: Array) -> Array:
    starts = range(0, len(steps) - WINDOW_STEPS + 1, max(2, len(steps) // MOST_WINDOWS))
    return np.array([steps[start : start + WINDOW_STEPS].sum(axis=0) for start in starts])


def _first_clusters(windows: Array, count: int) -> Array:
    from scipy.cluster.hierarchy import fcluster, ward

    return _totals(windows, fcluster(ward(_unit(windows)), count, "maxclust") - 1)


def _resegmented(steps: Array, totals: Array, change_cost: float) -> Array:
    """By Viterbi's algorithm. A voice that wins no step is dropped."""
    scores = steps @ _unit(totals).T
    for before, now in pairwise(scores):
        now += np.maximum(before - before.max(), -change_cost)
    best = scores.argmax(axis=1).tolist()
    stays = (scores >= scores.max(axis=1, keepdims=True) - change_cost).tolist()
    for step in reversed(range(len(best) - 1)):
        if stays[step][best[step + 1]]:
            best[step] = best[step + 1]
    order = {label: place for place, label in enumerate(dict.fromkeys(best))}
    return np.array([order[label] for label in best])


def _margins(totals: Array, seconds: Array) -> Array:
    """For each pair of voices, above 0 if they are surely two."""
    cosines, shorter = _unit(totals) @ _unit(totals).T, np.minimum.outer(seconds, seconds)
    # The mean of a little speech strays from its speaker's, by what happens to be said.
    reliability = (1 + SHORT_VOICE_SECONDS / np.minimum(seconds, SETTLED_SECONDS)) ** -0.5
    margins = SAME_COSINE - cosines / np.outer(reliability, reliability)
    margins[shorter < max(LEAST_SECONDS, LEAST_SHARE * seconds.sum())] -= 2
    np.fill_diagonal(margins, np.inf)
    return margins
