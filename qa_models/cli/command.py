"""What every command shares: one-line errors and exit codes."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from qa_models.console import say
from qa_models.errors import InputError, UnfinishedError, is_disk_full
from qa_models.runtime.slurm import job_cores

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(prog, description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


class Once(argparse.Action):
    """For an option that names an input. Of several, argparse would silently keep the last."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, value: object, option: object = None
    ) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            raise argparse.ArgumentError(self, "given more than once, but only one can be used")
        setattr(namespace, self.dest, value)


def set_up_process() -> None:
    """For a process that is all ours."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Torch reads these as it is imported. By default a waiting thread spins for milliseconds,
    # which on a busy machine keeps the core from the thread that it waits for.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    if cores := job_cores():
        for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
            os.environ.setdefault(name, str(cores))


def run(parser: Parser, job: Callable[[argparse.Namespace], int]) -> NoReturn:
    """Parse the command line, do the job, and exit with the code that its outcome calls for."""
    set_up_process()
    try:
        code = job(parser.parse_args())
    except (InputError, OSError) as error:
        if is_disk_full(error):
            say(f"{parser.prog}: the disk is full. Free some space, then run this again.")
            code = FAILED
        elif isinstance(error, InputError):
            say(f"{parser.prog}: {' '.join(str(error).splitlines())}")
            code = BAD_INPUT
        else:
            raise
    except UnfinishedError as error:
        say(f"{parser.prog}: {error}")
        code = FAILED
    except MemoryError:
        say(f"{parser.prog}: out of memory")
        code = FAILED
    except KeyboardInterrupt:
        say(f"{parser.prog}: interrupted")
        code = INTERRUPTED
    sys.exit(code)
