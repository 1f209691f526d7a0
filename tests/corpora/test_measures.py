import pytest

from spkprofile.corpora.measures import parse_measure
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


def test_a_cell_s_own_unit_comes_before_the_column_s():
    assert parse_measure("150", WEIGHT, "lb") == pytest.approx(68.04, abs=0.01)
    assert parse_measure("70 kg", WEIGHT, "lb") == 70
    assert parse_measure("18 months", AGE) == 1.5


def test_a_target_with_no_range_keeps_zero_and_does_not_guess_at_commas():
    assert parse_measure("0", Target("score")) == 0
    with pytest.raises(ValueError, match=r"1\.234 or 1234"):
        parse_measure("1,234", Target("score"))
