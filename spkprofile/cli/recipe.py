"""The command line of run.sh, for utils/parse_options.py.

Only the standard library is used, so that --help and mistakes cost no installation.
"""

import argparse
import fcntl
import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from spkprofile.cli.values import absolute, at_least, existing, names
from spkprofile.errors import UserError
from spkprofile.runner.layout import find_recipe, lay_out, recipes_root
from spkprofile.runner.options import (
    SAVED,
    read_json,
    upgraded,
    with_settings,
    write_json,
    write_overridden,
)

LAST_STAGE = 12
LAST_RUN, RUN_LOG = ".last-run", "log/run.log"
CHOSEN = "SPKPROFILE_CHOSEN"  # the top-level run.sh chose this recipe, and remembers it
LOCK_PATIENCE = 3.0  # seconds: the steps of a killed run need a moment to end
UNSAVED = ("egs", "work", "stage", "stop_stage", "set")
LISTS = ("test_sets", "noise", "embeddings")
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("corpus", "nj", "cmd", "ubm", "encoder", "folds", "group_by"), ""),
    **dict.fromkeys(("joint_folds", "random_start", "robustness", "cross_validate"), False),
    "device": "cpu",
    "seed": 0,
    "systems": [],
    **{name: [] for name in LISTS},
}
DESCRIPTION = """Run a recipe: prepare a corpus, train every system, and score them.

Options other than the stage range are saved in the work directory and used again. An empty value
clears one. Without --stage, a step is skipped if its inputs and settings are unchanged."""


def _launcher(text: str) -> str:
    program, *options = shlex.split(text) or [""]
    is_here = os.sep in program and os.path.exists(program)
    return shlex.join([absolute(program), *options]) if is_here else text


def _number(least: int) -> Callable[[str], int | str]:
    return lambda text: text and at_least(least)(text)


def _model(text: str) -> str:
    return absolute(text) if os.path.isdir(text) else text


def _folders(text: str) -> list[str]:
    return [existing(each) for each in ([text] if os.path.isdir(text) else text.split())]


def _vectors(text: str) -> list[str]:
    """As NAME=SCP, where a file that is given no name has its stem."""
    name, equals, path = text.partition("=")
    if os.path.exists(text) or not equals:
        name, path = Path(text).stem.replace("=", "_").replace(" ", "_"), text
    return [f"{name}={existing(path)}"] if text else []


def _parser(prepare_options: list[str], add_help: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "run.sh",
        description=DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        add_help=add_help,
    )
    add = parser.add_argument
    stages: dict[str, Any] = {"type": int, "choices": range(LAST_STAGE + 1), "metavar": "N"}
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    switch = argparse.BooleanOptionalAction
    add("--egs", metavar="NAME", help="a recipe under egs/ (default: the last one run, or demo)")
    add("--corpus", metavar="DIR", type=existing, help="where the corpus is")
    add("--work", metavar="DIR", type=absolute, help="for data/ and exp/ (default: the recipe's)")
    add("--stage", **stages, help="recompute from this stage")
    add("--stop-stage", **stages, help=f"stop after this stage (default: {LAST_STAGE})")
    add("--nj", metavar="N", type=_number(1), help="jobs (default: all cores)")
    add("--cmd", type=_launcher, help="a launcher, such as utils/slurm.py or 'queue.pl -q all.q'")
    add("--targets", metavar="NAMES", help="what to estimate, such as 'height age'")
    add("--systems", metavar="NAMES", type=names, help="only these, and what they need")
    add("--set", **several, metavar="FILE.OPTION=VALUE", help="in conf/FILE.conf")
    add("--cross-validate", action=switch, help="no test set: score every speaker out of fold")
    add("--folds", metavar="N", type=_number(2), help="of the training speakers (default: 5)")
    add("--group-by", metavar="TABLE", help="keep each group, such as a language, in one fold")
    add(
        "--device",
        choices=["cpu", "cuda", "auto", ""],
        metavar="cpu|cuda|auto",
        help="(default: cpu)",
    )
    add("--seed", metavar="N", type=_number(0), help="for training (default: 0)")
    add("--test-sets", **several, metavar="DIR", type=_folders, help="more data to score")
    add("--ubm", metavar="FILE", type=existing, help="a final.dubm to use, not train")
    add("--encoder", metavar="NAME_OR_DIR", type=_model, help="a pretrained encoder for stage 10")
    add("--embeddings", **several, metavar="[NAME=]SCP", type=_vectors, help="your own vectors")
    add("--noise", **several, metavar="DIR", type=_folders, help="for the degraded copies")
    add("--joint-folds", action=switch, help="cross-validate the joint network, and stack it")
    add("--random-start", action=switch, help="also train it from random weights")
    add("--robustness", action=switch, help="also score under noise and a telephone band")
    group = parser.add_argument_group("for this recipe's preparation (see docs/corpora.md)")
    for name, _, kind in (option.partition(":") for option in prepare_options):
        if name != "targets":
            group.add_argument(
                f"--{name}", type=existing if kind else str, metavar=kind.upper() or "X"
            )
    return parser


def _choose_recipe(root: Path, arguments: list[str]) -> NoReturn:
    given = vars(_parser([], add_help=False).parse_known_args(arguments)[0])
    last = {} if "egs" in given else read_json(root / LAST_RUN)
    if "egs" in given:
        recipe = find_recipe(root, given["egs"])
    elif "work" in given and (saved := read_json(Path(given["work"], SAVED))):
        recipe = find_recipe(root, saved["egs"])
    elif last and (root / "egs" / last["egs"]).is_dir():
        recipe = find_recipe(root, last["egs"])
        if Path(last["work"], SAVED).exists():
            arguments = ["--work", last["work"], *arguments]
    else:
        recipe = find_recipe(root, "demo")
    os.environ[CHOSEN] = "1"
    os.execvp("bash", ["bash", str(recipe / "run.sh"), *arguments])


def _lock(work: Path) -> None:
    """Held for as long as any process of the run lives, since each inherits the descriptor."""
    descriptor = os.open(work / ".lock", os.O_CREAT | os.O_RDWR, 0o666)
    os.set_inheritable(descriptor, True)
    deadline = time.monotonic() + LOCK_PATIENCE
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise UserError(f"Another run is using {work}. Wait for it, or give another --work.")


def _assignment(name: str, value: Any) -> str:
    if isinstance(value, list):
        return f"{name}=({shlex.join(value)})"
    return f"{name}={shlex.quote('' if value is False else str(value))}"


def _announce(recipe: Path, work: Path, saved: dict[str, Any], arguments: list[str]) -> None:
    """Saved options that narrow or change a run are easily forgotten, so they are shown."""
    print(f"Recipe {recipe.name}, in {work}", flush=True)
    words = [f"--set={name}={value}" for name, value in saved.get("set", {}).items()]
    words += ["--systems", " ".join(saved["systems"])] if saved.get("systems") else []
    words += ["--cross-validate"] if saved.get("cross_validate") else []
    if words:
        print(f"With {shlex.join(words)}", flush=True)
    os.environ["SPKPROFILE_LOG"] = str(work / RUN_LOG)
    (work / RUN_LOG).parent.mkdir(exist_ok=True)
    with open(work / RUN_LOG, "a", encoding="utf-8") as log:
        log.write(f"# {time.strftime('%F %T')} {shlex.join(['run.sh', *arguments])}\n")


def _start(root: Path, declared: argparse.Namespace) -> NoReturn:
    script = Path(declared.recipe).resolve()
    recipe, prepare_options = script.parent, declared.prepare_options.split()
    parser = _parser(prepare_options)
    given = vars(parser.parse_args(declared.arguments))
    if "egs" in given and find_recipe(root, given["egs"]).resolve() != recipe:
        _choose_recipe(root, declared.arguments)
    first, last = given.get("stage", ""), given.get("stop_stage", LAST_STAGE)
    if first and first > last:
        parser.error(f"--stage {first} is after --stop-stage {last}")
    for name in given.keys() & LISTS:
        given[name] = [each for word in given[name] for each in word]

    work = Path(given.get("work") or recipe).resolve()
    saved = read_json(work / SAVED)
    if work != recipe and saved.get("egs", recipe.name) != recipe.name:
        raise UserError(f"{work} holds a run of {saved['egs']}. Give another --work.")
    changed = {name: value for name, value in given.items() if name not in UNSAVED}
    if "set" in given:
        confs = (folder / "conf" for folder in (recipes_root(), recipe, work))
        changed["set"] = with_settings(saved.get("set", {}), given["set"], *confs)
    if declared.needs_corpus == "true" and not (saved | changed).get("corpus"):
        about = [f"\n\n{path.read_text('utf-8').rstrip()}" for path in recipe.glob("README.md")]
        raise UserError("".join([f"The recipe {recipe.name} needs --corpus DIR.", *about]))

    work.mkdir(parents=True, exist_ok=True)
    _lock(work)
    lay_out(work, recipe, root)
    saved = upgraded(saved, work, root / "conf") | changed | {"egs": recipe.name}
    saved = {name: value for name, value in saved.items() if value != ""}
    write_json(work / SAVED, saved)
    write_overridden(saved.get("set", {}), work, root / "conf")
    if os.environ.pop(CHOSEN, None) and os.access(root, os.W_OK):
        write_json(root / LAST_RUN, {"egs": recipe.name, "work": str(work)})
    _announce(recipe, work, saved, declared.arguments)

    options = DEFAULTS | {"targets": declared.targets} | saved
    own = (option.partition(":")[0] for option in prepare_options)
    forwarded = {name: options.get(name.replace("-", "_")) for name in own}
    variables = {name: options[name] for name in [*DEFAULTS, "targets"]} | {
        "recipe": recipe,
        "first_stage": first,
        "stop_stage": last,
        "only_scoring": first == LAST_STAGE and (work / "exp").is_dir(),
        "prepare_arguments": [f"--{name}={value}" for name, value in forwarded.items() if value],
    }
    os.environ["SPKPROFILE_OPTIONS"] = "\n".join(_assignment(*pair) for pair in variables.items())
    os.chdir(work)
    os.execvp("bash", ["bash", str(script)])


def main() -> None:
    parser = argparse.ArgumentParser(description="Called by run.sh and utils/recipe.sh.")
    for option in ("--recipe", "--targets", "--needs-corpus", "--prepare-options"):
        parser.add_argument(option, default="", help="as the recipe declares it")
    parser.add_argument("arguments", nargs="*", help="the user's, after --")
    declared = parser.parse_args()
    root = Path(sys.argv[0]).resolve().parent.parent
    try:
        if not declared.recipe:
            _choose_recipe(root, declared.arguments)
        _start(root, declared)
    except (UserError, OSError) as error:
        sys.exit(f"run.sh: error: {error}")
