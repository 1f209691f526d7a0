"""Laying out a recipe directory, for --work and for `spkprofile init`.

Only the standard library is used: this runs before the environment is set up.
"""

import filecmp
import re
import shlex
import shutil
import sys
from pathlib import Path

from spkprofile.errors import UserError

SHARED = ("steps", "utils", "local", "path.sh")
STAGE_LIST = "egs/timit/run.sh"
SOURCES_STAGE_LIST = re.compile(r"(^# shellcheck .*\n)*^(\.|source) .*timit/run\.sh.*\n?", re.M)
NOT_PART_OF_A_RECIPE = ("data", "exp", "log", ".*", "options.json", "__pycache__")


def recipes_root() -> Path:
    """The folder with egs/, conf/ and steps/: inside the installed package, or the checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "share" if (package / "share").is_dir() else package.parent


def find_recipe(root: Path, name: str) -> Path:
    if not (root / "egs" / name / "run.sh").is_file():
        known = ", ".join(sorted(path.parent.name for path in root.glob("egs/*/run.sh")))
        raise UserError(f"There is no recipe {name!r}. The recipes are: {known}.")
    return root / "egs" / name


def lay_out(work: Path, recipe: Path, root: Path, copy: bool = False) -> None:
    """Give `work` the scripts and settings that stages use, without replacing its own."""
    work.mkdir(parents=True, exist_ok=True)
    for name in SHARED:
        source = (recipe / name if (recipe / name).exists() else root / name).resolve()
        if (work / name).exists() and not _in_another_checkout(work / name, source):
            continue
        (work / name).unlink(missing_ok=True)
        if not copy:
            (work / name).symlink_to(source)
        elif source.is_dir():
            shutil.copytree(source, work / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, work / name)
    if work != recipe:
        files = [*root.glob("conf/*"), *recipe.glob("conf/*")]
        for source in {path.name: path for path in files if path.is_file()}.values():
            _copy_unless_edited(source, work)


def _in_another_checkout(link: Path, ours: Path) -> bool:
    """Its scripts would be run with this release's package."""
    target = link.resolve()
    return link.is_symlink() and target != ours and (target.parent / STAGE_LIST).exists()


def _copy_unless_edited(source: Path, work: Path) -> None:
    target, as_copied = work / "conf" / source.name, work / "conf" / ".copied" / source.name
    as_copied.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and not (as_copied.exists() and filecmp.cmp(target, as_copied, False)):
        return
    if not target.exists() or not filecmp.cmp(source, target, False):
        for path in (as_copied, target):
            shutil.copyfile(source, path.with_name(".partial")).replace(path)


def init(folder: Path, like: str = "demo") -> None:
    """Write a recipe directory that needs nothing but the installed package."""
    root, folder = recipes_root(), Path(folder).resolve()
    recipe = find_recipe(root, like)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Give a new directory.")
    skipped = shutil.ignore_patterns(*NOT_PART_OF_A_RECIPE, *SHARED, "conf")
    shutil.copytree(recipe, folder, ignore=skipped, dirs_exist_ok=True)
    lay_out(folder, recipe, root, copy=True)

    stages = (root / STAGE_LIST).read_text(encoding="utf-8").partition("\n")[2]
    script = (recipe / "run.sh").read_text(encoding="utf-8").replace("/../timit/utils/", "/utils/")
    (folder / "run.sh").write_text(SOURCES_STAGE_LIST.sub(lambda _: stages, script), "utf-8")
    python = f"SPKPROFILE_PYTHON=${{SPKPROFILE_PYTHON:-{shlex.quote(sys.executable)}}}\n"
    paths = (root / "path.sh").read_text(encoding="utf-8").replace("\n\n", f"\n\n{python}", 1)
    (folder / "path.sh").write_text(paths, "utf-8")
    for path in folder.rglob("*"):  # an installer may drop the executable bits
        if path.suffix in (".py", ".sh") and path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
