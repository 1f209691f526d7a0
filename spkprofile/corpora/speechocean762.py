"""speechocean762: Mandarin speakers reading English, in Kaldi's form, with its own split."""

from pathlib import Path

from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.kaldi import prepare_kaldi
from spkprofile.corpora.sheet import AS_PUBLISHED
from spkprofile.errors import UserError

ABOUT = About(
    "speechocean762",
    licence="CC BY 4.0",
    languages="English, by Mandarin speakers",
    credit="Zhang et al. 2021, OpenSLR 101",
    protocol="the corpus's own split",
)


def prepare_speechocean762(root: Path) -> Corpus:
    for top in (root, root / ABOUT.name):
        if (top / "train" / "spk2age").exists() and (top / "test").is_dir():
            corpus = prepare_kaldi(top, AS_PUBLISHED)
            corpus.about = ABOUT
            return corpus
    raise UserError(f"{root}: expected speechocean762, with train/spk2age, test/ and WAVE/ in it.")
