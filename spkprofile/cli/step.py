"""What the scripts in steps/, local/ and utils/ share: options, messages and exit status."""

import argparse
import errno
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn, get_type_hints

from spkprofile.cli.values import at_least, names
from spkprofile.errors import NotApplicable, UserError
from spkprofile.runner.fingerprints import STAGE
from spkprofile.runner.jobs import Runner
from spkprofile.runner.logs import SKIPPED, show_messages
from spkprofile.runner.processes import available_cores, end_with_parent, exit_on_sigterm
from spkprofile.settings import format_value, option_name, parse_value, read_settings

log = logging.getLogger(__name__)


def _typed(kind: Any) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return parse_value(text, kind)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


class Parser(argparse.ArgumentParser):
    """Takes the script's docstring. The `add_` methods each add a group of shared options."""

    def __init__(self, description: str | None = None, **more: Any) -> None:
        more |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(description=description, **more)

    def add_jobs(self) -> None:
        """See `runner`."""
        self.add_argument(
            "--nj", type=at_least(1), default=available_cores(), help="jobs (default: all cores)"
        )
        self.add_argument(
            "--cmd",
            default="",
            help="a launcher such as utils/slurm.py or queue.pl (default: none)",
        )

    def add_seed(self) -> None:
        self.add_argument("--seed", type=at_least(0), default=0, help="random seed (default: 0)")

    def add_targets(self) -> None:
        self.add_argument(
            "--targets",
            type=names,
            default="height age",
            help="the spk2* or utt2* tables to estimate (default: %(default)r)",
        )

    def add_device(self) -> None:
        self.add_argument(
            "--device", choices=["cpu", "cuda", "auto"], default="cpu", help="(default: cpu)"
        )

    def add_system(self) -> None:
        """What every system's step takes. Its own positional arguments come before these."""
        self.add_jobs()
        self.add_targets()
        self.add_seed()
        self.add_argument("out", type=Path, help="the system's folder, such as exp/NAME")
        self.add_argument("train", type=Path, help="the data directory to train on")
        self.add_argument("tests", type=Path, nargs="*", help="data directories to decode")

    def add_settings(self, defaults: Any, config: str = "config") -> None:
        """A configuration file, and an option for each field. See `settings`."""
        group = self.add_argument_group(f"settings of {option_name(config)}")
        group.add_argument(
            option_name(config), type=Path, metavar="FILE", help="a file of the options below"
        )
        self.add_argument(
            option_name(f"check_{config}"),
            type=lambda path: read_settings(defaults, path) and sys.exit(),
            metavar="FILE",
            help=f"only check a file for {option_name(config)}",
        )
        kinds = get_type_hints(type(defaults))
        for name, default in asdict(defaults).items():
            group.add_argument(
                option_name(name),
                type=_typed(kinds[name]),
                metavar="X",
                help=f"(default: {format_value(default)})",
            )


def settings[Settings](
    args: argparse.Namespace, defaults: Settings, config: str = "config"
) -> Settings:
    """The defaults, then the configuration file, then the command line."""
    path = getattr(args, config)
    base: Any = read_settings(defaults, path) if path else defaults
    given = {name: getattr(args, name) for name in asdict(base)}
    return replace(base, **{name: value for name, value in given.items() if value is not None})


def runner(args: argparse.Namespace) -> Runner:
    return Runner(args.nj, args.cmd)


def run(main: Callable[[], int | None]) -> NoReturn:
    """Run a script's `main`, with messages in place of tracebacks for what a user can mend."""
    in_recipe = STAGE in os.environ
    show_messages()
    # OpenMP reads this as it loads. By default its threads spin while they wait for each other,
    # which on a busy machine makes a network's update several times as slow.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    exit_on_sigterm()
    if in_recipe:
        end_with_parent()
    try:
        sys.exit(main())
    except UserError as error:
        if in_recipe and isinstance(error, NotApplicable):
            log.info("%s%s", SKIPPED, error)
            sys.exit(0)
        message = str(error)
    except BrokenPipeError:
        os._exit(141)  # as if by SIGPIPE; a normal exit would try the pipe again
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message += " The disk is full. Earlier results are whole: free some space and rerun."
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(f"{Path(sys.argv[0]).name}: error: {message}")
