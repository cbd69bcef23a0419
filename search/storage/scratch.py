"""A temporary folder that goes, with the processes that live in it, even after SIGKILL.

A killed process cannot clear up, so another does: this file, run as a script, waits for the end of
a pipe that only its starter holds.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def scratch_folder(prefix: str, parent: str | None = None) -> Iterator[Path]:
    """When the block or this process ends, so does every process that has the folder as TMPDIR."""
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    # With -P, this file's neighbours do not hide modules. Its own session spares it a Ctrl-C.
    command = [sys.executable, "-P", __file__, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _clear_away(folder: str) -> None:
    while residents := [process for process in psutil.process_iter() if _lives_in(process, folder)]:
        for process in residents:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(residents, timeout=0.1)
    shutil.rmtree(folder, ignore_errors=True)


def _lives_in(process: psutil.Process, folder: str) -> bool:
    with suppress(psutil.Error):
        return process.uids().real == os.getuid() and process.environ().get("TMPDIR") == folder
    return False


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _clear_away(sys.argv[1])
