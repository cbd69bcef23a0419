import subprocess
import sys
from pathlib import Path

import psutil

from search.storage.scratch import scratch_folder
from tests.search.processes import all_end

STARTER = """
import os, subprocess, sys
from search.storage.scratch import scratch_folder
with scratch_folder("qa-", sys.argv[1]) as home:
    (home / "log").touch()
    for env in (os.environ | {"TMPDIR": str(home)}, os.environ):
        print(subprocess.Popen(["sleep", "600"], env=env, start_new_session=True).pid, flush=True)
    input()
"""


def test_sigkill_leaves_neither_the_folder_nor_its_processes_and_spares_others(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", STARTER, tmp_path], **pipes) as starter:
        resident, other = (psutil.Process(int(starter.stdout.readline())) for _ in range(2))
        family = set(starter.children()) - {other}
        starter.kill()
    assert resident in family
    assert all_end(family)
    assert not list(tmp_path.iterdir())
    assert other.status() != psutil.STATUS_ZOMBIE
    other.kill()


def test_the_folder_is_gone_when_the_block_ends():
    with scratch_folder("qa-") as folder:
        Path(folder, "log").touch()
    assert not folder.exists()
