import os

import pytest

from spkprofile.errors import NotApplicable, UserError
from spkprofile.runner import fingerprints
from spkprofile.runner.fingerprints import MODE, STAGE, Step, currency_check


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("one")
    return tmp_path / "in"


def copy(source, home, names=("out",), **settings):
    """A step that copies its input. Returns whether it ran."""
    step = Step("copy", home, [source], settings, ["out"])
    if not step.due():
        return False
    with step.staging() as out:
        for name in names:
            (out / name).write_text(source.read_text())
    return True


def test_a_step_runs_only_when_something_changed(source, tmp_path):
    home = tmp_path / "a"
    assert copy(source, home)
    os.utime(source, (0, 0))
    assert not copy(source, home)
    assert copy(source, home, size=2)
    source.write_text("two")
    assert copy(source, home, size=2)
    (home / "out").unlink()
    assert copy(source, home, size=2)


def test_a_change_in_what_an_scp_lists_is_seen(tmp_path):
    scp = tmp_path / "wav.scp"
    scp.write_text(
        f"a {tmp_path}/a b.wav\nb sox '{tmp_path}/c d.wav' -t wav - |\nc {tmp_path}/e.ark:7\n"
    )
    copy(scp, tmp_path / "a")
    for name in ("a b.wav", "c d.wav", "e.ark"):
        (tmp_path / name).write_text("new")
        assert copy(scp, tmp_path / "a")


def test_the_modes_of_a_stage_range(source, tmp_path, monkeypatch):
    home = tmp_path / "a"
    monkeypatch.setenv(STAGE, "2")
    monkeypatch.setenv(MODE, "check")
    with pytest.raises(NotApplicable):
        copy(source, home)
    monkeypatch.setenv(MODE, "keep")
    assert copy(source, home)
    assert not copy(source, home)
    with pytest.raises(UserError, match=r"stale: the setting size .* --stage 2"):
        copy(source, home, size=3)
    monkeypatch.setenv(MODE, "force")
    assert copy(source, home)


def test_a_users_file_is_never_replaced(source, tmp_path, monkeypatch):
    monkeypatch.setenv(MODE, "force")
    home = tmp_path / "a"
    copy(source, home, ["out", "side"])
    (home / "side").write_text("edited")
    assert copy(source, home, ["out", "side"])
    source.write_text("two")
    with pytest.raises(UserError, match="edited after it was made"):
        copy(source, home, ["out", "side"])
    (home / "out").write_text("mine")
    assert not copy(source, home, ["out", "side"])
    assert [(home / name).read_text() for name in ("out", "side")] == ["mine", "edited"]


def test_outputs_that_are_no_longer_made_go(source, tmp_path):
    copy(source, tmp_path / "a", ["out", "side"])
    copy(source, tmp_path / "a", size=2)
    assert not (tmp_path / "a/side").exists()


def test_a_failed_step_leaves_the_old_outputs(source, tmp_path):
    copy(source, tmp_path / "a")
    with pytest.raises(OSError), Step("copy", tmp_path / "a", []).staging() as out:
        (out / "out").write_text("half")
        raise OSError
    assert (tmp_path / "a/out").read_text() == "one"
    assert not copy(source, tmp_path / "a")


def test_a_commit_cut_short_is_redone_and_not_taken_for_the_users(source, tmp_path, monkeypatch):
    home, move = tmp_path / "a", fingerprints._move
    copy(source, home, ["out", "side"])
    source.write_text("two")

    def move_then_die(*paths):
        move(*paths)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fingerprints, "_move", move_then_die)
        copy(source, home, ["out", "side"])
    assert not currency_check()(home / "out")
    assert copy(source, home, ["out", "side"])
    assert (home / "side").read_text() == "two"


def test_staleness_is_inherited(source, tmp_path):
    copy(source, tmp_path / "a")
    copy(tmp_path / "a/out", tmp_path / "b")
    assert currency_check()(tmp_path / "b/out")
    source.write_text("two")
    assert not currency_check()(tmp_path / "b/out")
    assert currency_check()(source)


@pytest.mark.parametrize("damage", ["", "[1]", '{"inputs": {"a'])
def test_a_damaged_record_is_redone_and_loses_nothing(source, tmp_path, damage):
    home = tmp_path / "a"
    copy(source, home, ["out", "side"])
    (home / ".steps/copy.json").write_text(damage)
    (home / "side").write_text("edited")
    assert not currency_check()(home / "out")
    assert copy(source, home, ["out", "side"])
    assert [path.read_text() for path in (home / ".backup").iterdir()] == ["edited"]
    source.write_text("two")
    assert copy(source, home, ["out", "side"])
    assert (home / "out").read_text() == "two"


@pytest.mark.parametrize(("name", "left"), [("bulk.ark", "o"), ("feats.scp", "")])
def test_a_file_cut_short_is_made_again(source, tmp_path, name, left):
    copy(source, tmp_path / "a", ["out", name])
    (tmp_path / "a" / name).write_text(left)
    assert not currency_check()(tmp_path / "a/out")
    assert copy(source, tmp_path / "a", ["out", name])
    assert (tmp_path / "a" / name).read_text() == "one"
