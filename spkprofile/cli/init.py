"""Write a recipe directory, with its own copy of the scripts. Run it as DIR/run.sh."""

from pathlib import Path

from spkprofile.cli.step import Parser
from spkprofile.runner.layout import init


def main(arguments: list[str]) -> None:
    parser = Parser(__doc__, prog="spkprofile init")
    parser.add_argument("dir", type=Path, help="a new or empty directory")
    parser.add_argument("--like", default="demo", metavar="NAME", help="a recipe (default: demo)")
    args = parser.parse_args(arguments)
    init(args.dir, args.like)
    print(f"Wrote {args.dir / 'run.sh'}")
