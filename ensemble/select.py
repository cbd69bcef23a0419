"""`qa-ensemble` as a script: `python ensemble/select.py`."""

import os
import sys

if __name__ == "__main__" and not __package__:
    # Run as a script, this file would hide the standard library's `select` from `subprocess`
    # and torch. So its folder leaves the path before anything else is imported.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

from ensemble.cli.select import main

if __name__ == "__main__":
    main()
