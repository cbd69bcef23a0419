"""What a search costs besides its trials.

    python -m benchmarks.search_overhead busy --time 10m --data DIR --vectors FILE
    python -m benchmarks.search_overhead growth

`busy` runs a search with the given options, and gives the share of the cores' time that went to
training and evaluation. `growth` follows the driver process through 500 tiny trials.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from benchmarks.printing import print_table
from search.report.terminal import tally
from search.runs.folder import RunFolder

SEARCH = [sys.executable, "-m", "search.run"]
TRIALS, WINDOW = 500, 50
TINY_SPACE = """
base: tiny
set: {epochs: 0.02, hidden_size: 2, embedding_size: 4, characters: false}
vary:
  learning_rate: {min: 1e-4, max: 1e-1, log: true}
  dropout: {min: 0, max: 0.5}
  optimizer: [adam, adamw]
  match_features: [false, true]
"""


def busy(folder: Path, options: Sequence[str]) -> None:
    start = time.monotonic()
    subprocess.run([*SEARCH, "--out", folder / "run", "--cpus-per-trial=1", *options], check=True)
    wall, run = time.monotonic() - start, RunFolder(folder / "run")
    cores = len(psutil.Process().cpu_affinity())
    working = sum(record.progress.seconds for record in run.trials.values())
    print(f"\n{tally(run)}; {wall:.0f} s from the command's start to its exit.")
    print(f"Training and evaluation: {working / (cores * wall):.1%} of {cores} cores")


def growth(folder: Path) -> None:
    print_table(["Trials", "Driver's processor ms a trial", "Driver's MB"], _windows(folder))
    print(tally(RunFolder(folder / "run")))


def _windows(folder: Path) -> Iterator[list[str]]:
    (folder / "space.yaml").write_text(TINY_SPACE)
    options = [f"--space={folder}/space.yaml", f"--out={folder}/run", f"--trials={TRIALS}"]
    with psutil.Popen(
        [*SEARCH, *options, "--data=demo"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as driver:
        begun, before = 0, 0.0
        for line in driver.stderr:
            if re.match(r"trial \d+ running at epoch 0.00;", line):
                begun += 1
                if begun % WINDOW == 0:
                    used, memory = sum(driver.cpu_times()[:2]), driver.memory_info().rss
                    each = f"{1000 * (used - before) / WINDOW:.0f}" if before else "start-up"
                    yield [f"{begun - WINDOW + 1} to {begun}", each, f"{memory / 1e6:.0f}"]
                    before = used


def main() -> None:
    parser = argparse.ArgumentParser(description="What a search costs besides its trials.")
    parser.add_argument("what", choices=["busy", "growth"])
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "busy":
            busy(Path(folder), options)
        else:
            growth(Path(folder))


if __name__ == "__main__":
    main()
