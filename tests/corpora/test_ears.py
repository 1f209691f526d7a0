import json

import numpy as np
import pytest
import soundfile
from corpus_files import SAVED_AS, write_audio, write_files

from spkprofile.corpora.ears import EarsOptions, prepare_ears
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import check_data_dir

WITHHELD = "prefer not to answer"
SPEAKERS = {
    "p001": {"age": "26-35", "gender": "male", "weight": "200 - 220 lbs", "height": "5'8 - 5'11"},
    "p002": {"age": WITHHELD, "gender": WITHHELD, "weight": "100 - 120 lbs", "height": "< 5'"},
}
TAKES = ["rainbow_01_regular", "sentences_03_whisper", "emo_anger_freeform", "nonverbal_crying"]


@pytest.fixture
def root(tmp_path):
    write_audio(tmp_path, *(f"{speaker}/{take}.wav" for speaker in SPEAKERS for take in TAKES))
    return write_files(tmp_path, {"speaker_statistics.json": json.dumps(SPEAKERS, indent=4)})


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ranges_in_feet_and_pounds_become_midpoints(root, save):
    (root / "speaker_statistics.json").write_bytes(save(json.dumps(SPEAKERS, indent=4)))
    corpus = prepare_ears(root, EarsOptions())
    tables = corpus.sets["all"]
    assert list(tables["utt2spk"]) == ["p001-rainbow_01_regular", "p002-rainbow_01_regular"]
    assert (tables["spk2age"], tables["spk2height"]) == ({"p001": "31"}, {"p001": "176.53"})
    assert float(tables["spk2weight"]["p002"]) == pytest.approx(49.9, abs=0.01)
    assert any("< 5' on line 8" in note for note in corpus.notes)


def test_styles_are_chosen_and_sounds_that_are_not_speech_never(root):
    assert len(prepare_ears(root, EarsOptions(("all",))).sets["all"]["utt2spk"]) == 6
    assert len(prepare_ears(root, EarsOptions(("anger",))).sets["all"]["utt2spk"]) == 2
    with pytest.raises(UserError, match=r"no recording is shout.*anger, regular, whisper"):
        prepare_ears(root, EarsOptions(("regular", "shout")))


def test_a_monologue_is_cut_and_a_reading_keeps_its_text(root):
    soundfile.write(root / "p001/freeform_speech_01.wav", np.zeros(41 * 8000), 8000)
    write_files(root, {"transcripts.json": '{"rainbow_01_regular": "Two words."}'})
    corpus = prepare_ears(root, EarsOptions())
    assert len(corpus.sets["all"].spk2utt()["p001"]) == 4 + 1
    assert corpus.sets["all"]["text"]["p001-rainbow_01_regular"] == "Two words."
    corpus.write(root / "out")
    assert check_data_dir(root / "out/all") == []
