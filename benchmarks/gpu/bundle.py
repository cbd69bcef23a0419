"""A prepared corpus as one small archive, for a machine that has neither spaCy nor a network."""

import argparse
import lzma
import tarfile
from pathlib import Path

from qa_models.data.corpus import COMMON, CORPUS, Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.files.storage import whole_folder

# A word and its capitalised form have one vector, and lie far apart.
_FAR_REACHING = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 2**26}]


def pack(corpus: Corpus, path: Path) -> None:
    with (
        lzma.open(path, "wb", filters=_FAR_REACHING) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for file in sorted(corpus.folder.iterdir()):
            if not file.name.startswith(COMMON):
                archive.add(file, file.name)


def unpacked(path: Path, out: Path) -> Corpus:
    """`path` may be a corpus's folder already."""
    if path.is_dir():
        return Corpus(path)
    if not (out / CORPUS).exists():
        with whole_folder(out / CORPUS) as folder, tarfile.open(path, "r|xz") as archive:
            archive.extractall(folder, filter="data")
    return Corpus(out / CORPUS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="to write, as NAME.tar.xz")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    arguments = parser.parse_args()
    pack(open_corpus(arguments.data, arguments.vectors), arguments.archive)


if __name__ == "__main__":
    main()
