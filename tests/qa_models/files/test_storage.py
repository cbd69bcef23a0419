import pytest

from qa_models.errors import InputError
from qa_models.files.storage import FORMAT, Stored, locked, whole_folder


def test_a_folder_is_replaced_only_by_a_finished_one(tmp_path):
    def write(name, fail):
        with whole_folder(tmp_path / "model") as new:
            (new / name).touch()
            if fail:
                raise KeyboardInterrupt

    write("first", fail=False)
    with pytest.raises(KeyboardInterrupt):
        write("second", fail=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "first"]
    write("third", fail=False)
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "third"]


def test_a_later_format_is_not_misread(tmp_path):
    (tmp_path / "run.json").write_text(f'{{"format": {FORMAT + 1}}}')
    with pytest.raises(InputError, match="needs a newer spansearch"):
        Stored.read(tmp_path / "run.json")


def test_a_folder_has_one_writer_at_a_time(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="in use"), locked(tmp_path):
        pass
