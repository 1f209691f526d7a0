#!/usr/bin/env python3
"""Make the copies of the training set that the cards are scored on, and their list, DATA.checks.

They are decoded out of fold, and nothing learns from them. The damage is ffmpeg's, so that it
shares no code with the training copies. Short clips are of every speaker; the rest, of one corpus.
"""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import soundfile

from spkprofile.audio.read import audio_info, read_utterances
from spkprofile.audio.recording import file_entry
from spkprofile.cli.step import Parser, run, runner
from spkprofile.corpora.conditions import SHORT, Condition, noises_in
from spkprofile.corpora.copies import Copier
from spkprofile.corpora.origins import CORPORA
from spkprofile.errors import UserError
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.datadir import DataDir, Source

CLIP_SECONDS = (1, 3)
# The direct sound, and a tail 3 dB above it that falls 60 dB in 0.5 s.
ROOM = f"aevalsrc='eq(n,0)+0.203*(random(0)-0.5)*exp(-13.8*t)':s={RATE}:d=0.6"
GRAPH = (
    f"[0]asplit=5[a][b][c][d][e];{ROOM}[response];[a][response]afir=gtype=none,volume=0.2[room];"
    f"[1]aresample={RATE},pan=mono|c0=c0,volume={{music_gain}}[tune];"
    "[b][tune]amix=duration=first[music];[c]volume=20dB[clipping];"
    "[d]aresample=8000,asplit[mu_law][gsm];[e]anull[mp3]"
)
OUTPUTS = {
    "mu_law": "-c:a pcm_mulaw -f wav",
    "gsm": "-c:a libgsm_ms -f wav",
    "room": "-c:a pcm_f32le -f wav",
    "music": "-f wav",
    "clipping": "-f wav",
    "mp3": "-b:a 16k -f mp3",
}
MUSIC_DB = -12


def path_of(condition: Condition, number: int) -> Path:
    return Path(condition.name, "audio", f"{number}.{OUTPUTS[condition.kind].split()[-1]}")


def record(source: Source, music: Path, number: int, name: str, out: Path) -> None:
    ((_, samples),) = read_utterances({"": source}, RATE)
    if isinstance(samples, UserError):
        raise samples
    samples /= abs(samples).max()
    length = len(samples) / RATE
    start = 7 * number % max(1, int(audio_info(str(music)).seconds - length))
    rate = soundfile.info(music).samplerate
    tune = soundfile.read(music, int(length * rate), start * rate, always_2d=True)[0][:, 0]
    gain = samples.std() / tune.std() * 10 ** (MUSIC_DB / 20)
    command = f"ffmpeg -v error -f f32le -ar {RATE} -i - -stream_loop -1 -ss {start} -i".split()
    command += [str(music), "-filter_complex", GRAPH.format(music_gain=gain)]
    for kind, options in OUTPUTS.items():
        path = out / path_of(Condition(name, kind), number)
        path.parent.mkdir(parents=True, exist_ok=True)
        command += ["-map", f"[{kind}]", *options.split(), str(path)]
    subprocess.run(command, input=samples.tobytes(), check=True)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=DataDir, help="the training directory")
    parser.add_argument("corpus", help=f"one of those in {CORPORA}")
    parser.add_argument("music", type=Path, help="a folder, whose first track no model trains on")
    parser.add_argument("--every", type=int, default=2, help="degrade one in so many recordings")
    parser.add_jobs()
    args = parser.parse_args()
    data, jobs = args.data, runner(args)
    copier = Copier("checks", data, ["wav.scp"], {"of": [args.corpus, args.every]}, [args.music])
    if not copier.step.due():
        return
    with copier.step.staging() as out:
        sources, tables, copies = data.sources(), copier.sample(len(data.utt2spk)), {}
        firsts = [utts[0] for utts in tables.spk2utt().values()]
        middles = {utt: audio_info(sources[utt].entry).seconds / 2 for utt in firsts}
        for seconds in CLIP_SECONDS:
            utts = [utt for utt in firsts if middles[utt] >= seconds / 2]
            copy = copies[Condition(data.name, SHORT, seconds)] = tables.subset(utts)
            starts = {utt: middles[utt] - seconds / 2 for utt in utts}
            copy["segments"] = {u: f"{u} {t:.3f} {t + seconds:.3f}" for u, t in starts.items()}

        own = [utt for utt in firsts if tables[CORPORA][data.utt2spk[utt]] == args.corpus]
        numbered, music = list(enumerate(own[:: args.every])), noises_in([args.music], True)[0][0]

        def record_all(share: Sequence[tuple[int, str]]) -> None:
            for number, utt in share:
                record(sources[utt], music, number, data.name, out)

        jobs.map(record_all, jobs.split(numbered), copier.step.log_path)
        for condition in (Condition(data.name, kind) for kind in OUTPUTS):
            copy = copies[condition] = tables.subset(utt for _, utt in numbered)
            home = copier.step.home.resolve()
            copy["wav.scp"] = {u: file_entry(home / path_of(condition, n)) for n, u in numbered}
        copier.write(out, copies)


if __name__ == "__main__":
    run(main)
