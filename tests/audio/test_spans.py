import numpy as np

from spkprofile.audio.spans import Joined, runs, without_overlaps


def places(spans):
    return [place for start, stop in spans for place in range(start, stop)]


def test_joined_spans_agree_with_a_mask():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        mask = rng.random(60) < 0.6
        joined, (start, stop) = Joined(runs(mask)), rng.integers(50, size=2)
        assert places(joined.between(start, stop)) == np.flatnonzero(mask)[start:stop].tolist()
        parts = [places(part) for part in joined.split(7)]
        assert np.concatenate(parts).tolist() == np.flatnonzero(mask).tolist()
        assert np.ptp(list(map(len, parts))) <= 1 and len(parts) == round(mask.sum() / 7)


def test_overlaps_are_removed_as_with_sets():
    for seed in range(20):
        everyone = np.random.default_rng(seed).integers(80, size=(4, 3, 2))
        sets = [set(places(spans)) for spans in everyone]
        for index, kept in enumerate(without_overlaps(everyone)):
            assert places(kept) == sorted(sets[index].difference(*sets[:index], *sets[index + 1 :]))
