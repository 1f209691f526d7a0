#!/usr/bin/env python3
"""The options of run.sh. Lays out and locks the work directory, then starts the recipe in it."""

import sys

if sys.version_info < (3, 14):  # noqa: UP036 (this runs before any environment is set up)
    sys.exit("spkprofile needs Python 3.14 or later. Delete a .venv that has an older one.")

from spkprofile.cli.recipe import main

if __name__ == "__main__":
    main()
