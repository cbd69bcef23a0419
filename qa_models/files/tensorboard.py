"""Scalars for TensorBoard."""

import time
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar


class ScalarLog:
    """Not a SummaryWriter: on a full disk its thread dies, and training then waits for ever."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # An absolute path, or tensorboardX would take a folder named "s3:..." for a bucket.
        prefix = str(folder.absolute() / "events")
        self._writer = EventsWriter(prefix, filename_suffix=f".{time.time_ns()}")

    def add(self, questions: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            event = Event(wall_time=time.time(), step=questions, summary=scalar(name, value))
            self._writer.write_event(event)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
