"""Run a command on Linux, and report its time and the peak memory of its largest processes.

    python -m benchmarks.peak_memory COMMAND...

The figure is the kernel's high-water mark of resident memory, so it includes shared libraries and
the mapped corpus. Unlike `time -v`, this sees Ray's workers.
"""

import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def main() -> None:
    start = time.monotonic()
    command = psutil.Popen(sys.argv[1:])
    peaks: dict[int, tuple[int, str]] = {}
    while command.poll() is None:
        with suppress(psutil.Error, OSError):  # a process may end at any moment
            for process in [command, *command.children(recursive=True)]:
                status = Path(f"/proc/{process.pid}/status").read_text()
                if peak := re.search(r"VmHWM:\s*(\d+) kB", status):
                    peaks[process.pid] = (int(peak[1]) * 1024, process.name())
        time.sleep(1)
    print(f"{time.monotonic() - start:.0f} seconds", file=sys.stderr)
    for size, name in sorted(peaks.values(), reverse=True)[:5]:
        print(f"{size / 1e9:.2f} GB  {name}", file=sys.stderr)
    sys.exit(command.returncode)


if __name__ == "__main__":
    main()
