import gzip
import zipfile

import numpy as np
import pytest

from qa_models.data.vectors import read_vectors
from qa_models.errors import InputError

TEXT = "the 1 2\n. . . 9 9\nno\u00a0break 3 4\ncafé -0.5 2.5e-1\nthe 7 7\nother 5 6\n"
EXPECTED = {"the": [1, 2], "café": [-0.5, 0.25]}


def save(path, text):
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("vectors.txt", text)
            archive.writestr("__MACOSX/._vectors.txt", "junk")
    else:
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz", "v.ZIP"])
@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), "6 2\n" + TEXT.replace("\n", " \n") + "\n"],
    ids=["glove", "windows", "fasttext"],
)
def test_every_form_gives_the_same_vectors(tmp_path, name, text):
    vectors = read_vectors(save(tmp_path / name, text), {"the", "café", ".", "no", "absent"})
    assert {word: vector.tolist() for word, vector in vectors.items()} == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the 1 2\nunwanted 1\n", "line 2: a vector of width 1"),
        ("the 1 2\nunwanted 1 2 3\n", "line 2: a vector of width 3"),
        ("the 1 x\n", "line 1: expected a word and numbers"),
        ("dog 1 2\nthe x 1\n", "line 2: could not convert"),
        ("the 1 nan\n", "not finite"),
        ("the\t1\t2\n", "by spaces"),
        ("3 2\nthe 1 2\n", "first line says 3"),
        ("dog 1 2\n", "no vector for any word"),
        ("", "no vector for any word"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_vectors(save(tmp_path / "v.txt", text), {"the"})


@pytest.mark.parametrize(
    "text",
    [
        "New York 9.5 9.5\nthe 0.5 2.0\n",
        "the 0.5 2.0\nWindows 7 9.5 9.5\n",
        "2 2\nWindows 3.1 9.5 9.5\nthe 0.5 2.0\n",
    ],
)
def test_a_token_with_spaces_is_not_taken_for_its_first_word(tmp_path, text):
    vectors = read_vectors(save(tmp_path / "v.vec", text), {"the", "New", "Windows"})
    assert {word: vector.tolist() for word, vector in vectors.items()} == {"the": [0.5, 2]}


@pytest.mark.parametrize("width", [1, 7, 1024])
def test_any_width_will_do_and_the_first_rows_are_kept(tmp_path, width):
    text = "".join(f"{word}{f' {n}.5' * width}\n" for n, word in enumerate(["a", "b", "c", "the"]))
    vectors = read_vectors(save(tmp_path / "v.txt", text), {"the"}, first=2)
    assert {w: v.tolist() for w, v in vectors.items()} == {
        "a": [0.5] * width,
        "b": [1.5] * width,
        "the": [3.5] * width,
    }


@pytest.mark.parametrize("name", ["v.gz", "v.zip"])
def test_a_cut_off_archive_is_refused(tmp_path, name):
    path = save(tmp_path / name, TEXT)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cut off"):
        read_vectors(path, {"the"})


@pytest.mark.parametrize("end", [b"\n", b""])
def test_word2vecs_binary_layout_may_have_spaces_and_line_ends_within_numbers(tmp_path, end):
    rows = {"café": np.frombuffer(b"\0\0 @\0\0\n@", "<f4"), "the": np.float32([1, -2])}
    raw = b"2 2\n" + b"".join(f"{w} ".encode() + v.tobytes() + end for w, v in rows.items())
    for name, content in {"v.bin": raw, "v.bin.gz": gzip.compress(raw)}.items():
        (tmp_path / name).write_bytes(content)
        found = read_vectors(tmp_path / name, set(rows))
        assert {w: v.tolist() for w, v in found.items()} == {"café": [2.5, 2.15625], "the": [1, -2]}
    for content, message in [(raw[:-3], "cut off"), (raw + b"x", "goes on"), (raw[4:], "layout")]:
        (tmp_path / "v.bin").write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_vectors(tmp_path / "v.bin", {"the"})
