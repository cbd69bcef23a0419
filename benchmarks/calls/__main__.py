"""Each job runs in a new process, so its time includes starting Python and importing.

    python -m benchmarks.calls --word runs/fast --encoder runs/encoder --vectors FILE \\
        --dev dev-v2.0.json --articles covid-qa --other xquad/en.json
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.calls.jobs import jobs
from benchmarks.printing import print_table


def measured(command: str) -> list[str]:
    program, *arguments = shlex.split(command)
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            [Path(sys.executable).with_name(program), *arguments],
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
        _, status, used = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    processor = used.ru_utime + used.ru_stime
    return [f"{seconds:.1f}", f"{processor:.1f}", f"{used.ru_maxrss * 1024 / 1e9:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time everything that a user calls.")
    for name, meaning in {
        "word": "a folder of qa-train --recipe fast",
        "encoder": "a folder of qa-train --from",
        "vectors": "word vectors",
        "dev": "SQuAD's dev file",
        "articles": "a folder with train.json and dev.json, of long contexts",
        "other": "a small labelled file",
    }.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=meaning)
    parser.add_argument("--only", default="", help="a regular expression for 'CALL: INPUT'")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            [call, on, *measured(command())]
            for call, on, command in jobs(given, Path(folder))
            if re.search(given.only, f"{call}: {on}")
        )
        print_table(["Call", "Input", "Seconds", "Processor seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
