"""Turn files as people have them. Praat itself writes the TextGrids."""

import pytest
from references import need_module

from spkprofile.errors import UserError
from spkprofile.profiler.segments import Segments

RTTM = "SPEAKER {} 1 {} 2.0 <NA> <NA> {}\n"
SAID = "and then we went home."


def speakers(path, name="call.wav", tier=None, is_only_input=True):
    everyone = Segments.read(path, tier).find(name, is_only_input).speakers("")
    return {turns.id.removeprefix("#"): list(turns.times) for turns in everyone}


def textgrid(path, tiers, form="Save as text file"):
    """Each tier's four intervals start at 0, 6.25e-05, 4 and 8 s."""
    praat = need_module("parselmouth").praat.call
    grid = praat("Create TextGrid", 0, 12, "bell", "bell")
    praat(grid, "Insert point", 1, 3, "ding")
    for number, (name, labels) in enumerate(tiers.items(), 2):
        praat(grid, "Insert interval tier", number, name)
        for time in (6.25e-05, 4, 8):
            praat(grid, "Insert boundary", number, time)
        for interval, label in enumerate(labels, 2):
            praat(grid, "Set interval text", number, interval, label)
    praat(grid, form, str(path))
    return path


FIRST, SECOND, THIRD = (6.25e-05, 4), (4, 8), (8, 12)


@pytest.mark.parametrize("form", ["Save as text file", "Save as short text file"])
@pytest.mark.parametrize(
    ("tiers", "names"),
    [
        ({"Speaker 1": ["yes", "", "no"], "Interviewer": ["", "why", ""]}, "Speaker 1|Interviewer"),
        ({"Speaker": [SAID, "sil", SAID], "Zoë": ["sil", 'say "2"!\n3', ""]}, "Speaker|Zoë"),
        (
            {"a - words": ["x", "", "y"], "a - phones": ["k", "", "w"], "b - words": ["", "z"]},
            "a|b",
        ),
        ({"Speaker": ["yes", "", "no"], "Interviewer": ["", "why", ""]}, "Speaker|Interviewer"),
        ({"a_words": ["x", "", "y"], "a_phones": ["k", "", "w"], "Words (b)": ["", "z"]}, "a|b"),
        ({"a": [SAID, "", SAID], "b": ["", SAID, ""], "Comments": ["door slams"]}, "a|b"),
        ({"words": [SAID] * 3, "speakers": ["a", "b", "a"], "noise": ["", "", "cough"]}, "a|b"),
        ({"words": ["x", "y", "z"], "main speaker": ["a", "b", "a"]}, "a|b"),
        ({"who": ["Speaker 1", "Speaker 2", "Speaker 1"], "notes": []}, "Speaker 1|Speaker 2"),
    ],
)
def test_speakers_are_a_tiers_labels_or_the_tiers_themselves(tmp_path, form, tiers, names):
    one, other = names.split("|")
    found = speakers(textgrid(tmp_path / "a.TextGrid", tiers, form))
    assert {name: sorted(set(times)) for name, times in found.items()} == {
        one: [FIRST, THIRD],
        other: [SECOND],
    }


def test_a_tier_of_sentences_is_one_speaker(tmp_path):
    path = textgrid(tmp_path / "a", {"Mary": [SAID, "", "Well."]})
    assert speakers(path) == speakers(path, tier="Mary") == {"Mary": [FIRST, THIRD]}


def test_the_words_in_a_persons_tier_are_never_taken_for_names(tmp_path):
    path = textgrid(tmp_path / "a", {"Speaker 1": ["yes", "", "no"], "Speaker 2": []})
    assert speakers(path) == speakers(path, tier="Speaker 1") == {"Speaker 1": [FIRST, THIRD]}
    both = textgrid(tmp_path / "b", {"SPEAKER_00": ["so", "then"], "SPEAKER_01": ["mm", "yes"]})
    assert speakers(both) == {"SPEAKER_00": [FIRST, SECOND], "SPEAKER_01": [FIRST, SECOND]}


def test_layers_with_no_tier_of_speakers_need_tier(tmp_path):
    path = textgrid(tmp_path / "a", {"words": ["x", "y", "z"], "who": ["a", "b", "a"]})
    assert list(speakers(path, tier="who")) == ["a", "b"]
    for tier in (None, "whom"):
        with pytest.raises(UserError, match=r"give --tier.* words, who"):
            speakers(path, tier=tier)


def test_a_damaged_textgrid_is_refused_with_the_line(tmp_path):
    text = textgrid(path := tmp_path / "a", {"who": ["a", "b", "a"]}).read_text()
    line = text[: text.index("xmax = 8")].count("\n") + 1
    path.write_text(text.replace("xmax = 8", "xmax = 3"))
    with pytest.raises(UserError, match=f"line {line}: .* at or after 4 s"):
        speakers(path)
    for size in range(100, len(text.rstrip()), 29):
        path.write_text(text[:size])
        with pytest.raises(UserError):
            speakers(path)


@pytest.mark.parametrize("recording", ["my call", "my_call", "/data/my call.mp3"])
@pytest.mark.parametrize("speaker", ["a", "Speaker 1", "7"])
@pytest.mark.parametrize("rest", [" <NA> <NA>", " <NA>", "", " 0.93 <NA>"])
def test_names_in_an_rttm_are_whole(tmp_path, recording, speaker, rest):
    text = RTTM.format(recording, 0.5, speaker + rest) + RTTM.format("other", 0, "b")
    (tmp_path / "a.rttm").write_text(text)
    assert speakers(tmp_path / "a.rttm", "calls/my call.wav") == {speaker: [(0.5, 2.5)]}


def test_turns_of_another_recording_are_noted_or_refused(tmp_path):
    (tmp_path / "a.rttm").write_text(RTTM.format("other", 0, "a"))
    segments = Segments.read(tmp_path / "a.rttm")
    [note] = segments.find("call.wav", is_only_input=True).notes("call.wav")
    assert "of other" in note and not segments.find("other.wav", False).notes("other.wav")
    for path, is_only_input in ((tmp_path / "a.rttm", False), (tmp_path, True)):
        with pytest.raises(UserError, match="only of other"):
            speakers(path, is_only_input=is_only_input)


def test_a_folder_gives_each_recording_its_own_turns(tmp_path):
    files = {"a.rttm": "waveform", "b.RTTM": "waveform", "x/c.rttm": "c", "y/c.rttm": "c"}
    for name, recording in (files | {"all.rttm": "d"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(RTTM.format(recording, 0, name))
    (tmp_path / "._a.rttm").write_bytes(b"\0\5\26\7")
    (tmp_path / "silent.rttm").touch()
    textgrid(tmp_path / "e.TextGrid", {"who": ["e.TextGrid"]})
    owners = ["a.wav", "b.wav", "audio/x/c.wav", "audio/y/c.wav", "d.mp3", "e.wav"]
    for audio, file in zip(owners, [*files, "all.rttm", "e.TextGrid"], strict=True):
        assert list(speakers(tmp_path, audio)) == [file]
    with pytest.raises(UserError, match=r"could be .*x/c.rttm.*y/c.rttm"):
        speakers(tmp_path, "c.wav")
