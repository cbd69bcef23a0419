"""Making a call in a process of its own.

Ray is one to a process, and both it and training change that process: its environment, threads,
signal handlers, allocator and random numbers. None of that may reach a caller's program.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from qa_models.cli.command import set_up_process
from qa_models.cli.hangup import outlive_terminal
from qa_models.errors import InputError, UnfinishedError

# With -P the caller's folder hides nothing. Ours comes last, for a checkout that is not installed.
_START = "import sys; sys.path.append(sys.argv[1]); import spansearch.isolation as i; i.serve()"
_CALL, _OUTCOME = "call", "outcome"


def in_own_process[*Arguments, Result](
    function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Its messages come out on our standard error. If we are interrupted or die, it is interrupted
    too, and may save its work; a second interrupt does not wait for that.
    """
    with tempfile.TemporaryDirectory(prefix="qa-call-") as folder:
        Path(folder, _CALL).write_bytes(pickle.dumps((function, arguments)))
        shown = sys.stderr if sys.stderr.isatty() and sys.stderr is sys.__stderr__ else None
        child = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-c", _START, Path(__file__).parents[1], folder],
            stdin=subprocess.PIPE,
            stdout=shown or subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # or it would get each Ctrl-C twice
        )
        with child:
            _see_through(child)
        if not (outcome := Path(folder, _OUTCOME)).exists():
            raise UnfinishedError(
                f"the work's process ended with code {child.returncode}; see the messages above"
            )
        result, error = pickle.loads(outcome.read_bytes())
    if error:
        raise error
    return result


def _see_through(child: subprocess.Popen[str]) -> None:
    def follow() -> None:
        for line in child.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
        child.wait()

    try:
        follow()
    except BaseException:
        child.terminate()
        with suppress(Exception):
            follow()
        raise
    finally:
        child.kill()
        child.wait()


def serve() -> None:
    """The other process's whole life."""
    folder = Path(sys.argv[2])
    set_up_process()
    outlive_terminal()
    threading.Thread(target=_end_with_caller, args=(folder,), daemon=True).start()
    outcome: tuple[object, BaseException | None]
    try:
        function, arguments = pickle.loads((folder / _CALL).read_bytes())
        (folder / _CALL).unlink()  # it may hold the user's data
        outcome = function(*arguments), None
    except (InputError, UnfinishedError, OSError, MemoryError, KeyboardInterrupt) as error:
        outcome = None, error
    with suppress(FileNotFoundError):
        (folder / _OUTCOME).write_bytes(pickle.dumps(outcome))


def _end_with_caller(folder: Path) -> None:
    os.read(0, 1)  # which returns when the pipe's other end is gone
    shutil.rmtree(folder, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)
