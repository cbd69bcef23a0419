"""Following a search as it runs, and ending it."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil


class Start:
    """The search on one core, so that its trials run one after another."""

    def __init__(self, command):
        core = max(os.sched_getaffinity(0))
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: os.sched_setaffinity(0, {core}),
        )
        self.log = ""

    def until(self, text):
        for line in self.process.stderr:
            self.log += line
            if text in line:
                return self
        raise AssertionError(f"no {text!r} in:\n{self.log}")

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def worker(self):
        (found,) = (p for p in self.family() if "ray::TrialWorker" in " ".join(p.cmdline()))
        return found

    def ends_with(self, code):
        self.log += self.process.stderr.read()
        self.process.stderr.close()
        assert self.process.wait() == code, self.log
        assert "Traceback" not in self.log
        return self.log

    def kill(self, *, everything):
        """The driver, or its Ray too. Either way, nothing of it may be left."""
        family = self.family()
        (scratch,) = {p.environ()["TMPDIR"] for p in family if p.name() == "raylet"}
        doomed = [p for p in family if everything and p.environ().get("TMPDIR") == scratch]
        self.process.kill()
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.process.stderr.close()
        assert all_end(family)
        assert not Path(scratch).exists()


def all_end(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    for _ in range(180):
        if not any(map(alive, processes)):
            return True
        psutil.wait_procs(processes, timeout=0.5)
    return False
