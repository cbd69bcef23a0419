"""`qa-search` as a script: `python search/run.py`."""

import os
import sys

if __name__ == "__main__" and not __package__:
    # Run as a script: import from the project's root, not from this folder.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

from search.cli.main import main

if __name__ == "__main__":
    main()
