from math import inf

import pytest

from spkprofile.corpora.corpus import set_speaker
from spkprofile.corpora.measures import parse_measure
from spkprofile.kaldi.edit import Tables
from spkprofile.targets import KNOWN_TARGETS, Target

HEIGHT, AGE, WEIGHT = (KNOWN_TARGETS[name] for name in ("height", "age", "weight"))


@pytest.mark.parametrize(
    ("cm", "spellings"),
    [
        (180.34, ["5'11\"", "5'11", "5′ 11″", "5’11’’", "5 ft 11 in", "5 feet 11 inches", "71 in"]),
        (172.72, ["5'08\"", "5'8", '68"']),
        (182.88, ["6'", "6 ft", "6'00\""]),
        (178.5, ["178.5", "178,5", "178.5 CM", "1.785", "1,785", "1.785m", "1785 mm", "1.785E+02"]),
        (None, ["", "NA", "n/a", "NIL", "0", "0.0", "?", "#N/A"]),
    ],
)
def test_heights_in_every_spelling(cm, spellings):
    assert [parse_measure(text, HEIGHT) for text in spellings] == pytest.approx(
        [cm] * len(spellings)
    )


@pytest.mark.parametrize(
    "text", ["5.11", "5'13\"", "-178", "1780", "178 kg", "180-170", "inf", "1e999"]
)
def test_a_doubtful_height_is_refused(text):
    with pytest.raises(ValueError, match="height"):
        parse_measure(text, HEIGHT)


@pytest.mark.parametrize(
    ("target", "ends", "spellings"),
    [
        (AGE, (20, 30), ["Twenties", "20s", "in her 20's", "20-29", "20 – 29 years old", "20to29"]),
        (AGE, (20, 30), ["20..29", "20~29", "between 20 and 29", "[20, 30)", "(20.0, 30.0]"]),
        (AGE, (40, 50), ["forties", "fourties", "40-50"]),
        (AGE, (13, 20), ["teens", "13-19"]),
        (AGE, (0, 10), ["0-9"]),
        (AGE, (1, 1.5), ["12-18 months"]),
        (AGE, (90, inf), ["90+", "> 90", "≥90", "over 90", "90 and older", "90+ years"]),
        (HEIGHT, (170, 175), ["170-175", "170cm - 175cm", "1.70-1.75", "1,70 to 1,75 m"]),
        (HEIGHT, (162.56, 170.18), ["5'4 - 5'7", "5'4\"-5'7\"", "5'-4\" - 5'-7\"", "64-67 in"]),
        (HEIGHT, (152.4, 182.88), ["5' - 6'", "5-6 ft"]),
        (HEIGHT, (-inf, 152.4), ["< 5'", "under 5 ft"]),
        (WEIGHT, (72.575, 81.647), ["160 - 180 lbs"]),
        (Target("score"), (-5, -1), ["-5 - -1", "-5 to -1"]),
    ],
)
def test_ranges_in_every_spelling(target, ends, spellings):
    for text in spellings:
        assert parse_measure(text, target) == pytest.approx(ends, abs=0.001), text


def test_a_script_may_give_a_range_as_text_or_as_its_ends():
    set_speaker(tables := Tables(), "a", "Female", {"age": "20-29", "height": (170, 175)})
    assert (tables["spk2age"], tables["spk2height"]) == ({"a": "25"}, {"a": "172.5"})
    assert (tables["spk2age_range"], tables["spk2gender"]) == ({"a": "20 30"}, {"a": "f"})


def test_a_cell_s_own_unit_comes_before_the_column_s():
    assert parse_measure("150", WEIGHT, "lb") == pytest.approx(68.04, abs=0.01)
    assert parse_measure("70 kg", WEIGHT, "lb") == 70
    assert parse_measure("18 months", AGE) == 1.5


def test_a_target_with_no_range_keeps_zero_and_does_not_guess_at_commas():
    assert parse_measure("0", Target("score")) == 0
    with pytest.raises(ValueError, match=r"1\.234 or 1234"):
        parse_measure("1,234", Target("score"))
