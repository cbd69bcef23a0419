"""Fetching SQuAD and GloVe. A file gets its name only once it is known to be whole."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pooch
from rich.progress import Progress, TaskID

from qa_models.console import progress_bars
from qa_models.errors import InputError, writing
from qa_models.files.checksums import checksum

_BAD_ZIP = (EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str | None  # None for a zip, whose own checksums are verified instead

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


_COURSE = (
    "https://raw.githubusercontent.com/chrischute/squad/"
    "85623adeb9e6639f145081fea9cae2d8f3a26379/data"
)
SQUAD = (
    Remote(
        "https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v2.0.json",
        "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    ),
    Remote(
        f"{_COURSE}/dev-v2.0.json",
        "e67e5969b6dc6c1642154740806b79263b77fc048c7c11ee60d534eb48ef81e8",
    ),
    Remote(
        f"{_COURSE}/test-v2.0.json",
        "236eb1109ecfa6196db7e9a5a7cfb6011e54548fd3e68be4fb298895f33ce898",
    ),
)
GLOVE = Remote("https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip", None)


@dataclass
class _Bar:
    """As pooch drives one."""

    bars: Progress
    task: TaskID
    total: int = 0

    def update(self, size: int) -> None:
        self.bars.update(self.task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self.bars.reset(self.task)

    def close(self) -> None:
        self.bars.stop_task(self.task)


def fetch(remote: Remote, folder: Path) -> Path:
    """The file's place in `folder`, downloading it unless it is there already, and sound."""
    path, seen = folder / remote.name, folder / f"{remote.name}.crc32"

    def download(url: str, target: str, owner: object) -> None:
        with progress_bars() as bars:
            bar = _Bar(bars, bars.add_task(f"Downloading {remote.name}"))
            pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 20)(url, target, owner)
        if remote.sha256 is None:
            _test_zip(Path(target), seen)

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if remote.sha256 is None and path.exists():  # pooch checks the others
            try:
                _test_zip(path, seen)
            except _BAD_ZIP:
                path.unlink()
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(
            pooch.retrieve(remote.url, remote.sha256, remote.name, folder, downloader=download)
        )
    except (OSError, ValueError, *_BAD_ZIP) as error:
        # pooch reports a wrong checksum as a ValueError; requests' errors are OSErrors.
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"could not download {remote.url} ({cause}); try again, give your own files with "
            "--data DIR --vectors FILE, or try the product with --data demo"
        ) from error


def _test_zip(path: Path, seen: Path) -> None:
    """Unpacking takes long, so `seen` keeps the checksum of the archive that last passed."""
    if not seen.exists() or seen.read_bytes() != str(checksum(path)).encode():
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        seen.write_text(str(checksum(path)))
