"""Damage to stored weights is found, and what a cache holds is made again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.errors import InputError
from qa_models.files.storage import Stored
from qa_models.files.tensors import TensorFile, write_tensors
from qa_models.training.checkpoints.starts import fetch_start
from qa_models.training.progress import STATE
from qa_models.training.trial import Trial
from tests.support import TINY, cut_off, finish, zeroed

TENSORS = {"matrix": np.arange(12.0).reshape(3, 4).T, "step": np.float32(3), "none": np.zeros(0)}


@given(st.data())
def test_no_changed_byte_changes_what_is_read(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any.safetensors"
    write_tensors(path, TENSORS, Stored())
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(0, 255))
    path.write_bytes(content)
    try:
        file = TensorFile(path)
        header, tensors = file.header(Stored), {name: file.tensor(name) for name in TENSORS}
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert header == Stored()
        np.testing.assert_equal(tensors, TENSORS)


def test_training_does_not_go_on_from_a_damaged_state(corpus, tmp_path):
    config = TINY.changed({"epochs": 0.01})
    finish(Trial(config, corpus, tmp_path))
    zeroed(tmp_path / STATE)
    with pytest.raises(InputError, match=f"{STATE} is cut off or damaged"):
        Trial(config, corpus, tmp_path)


def test_damaged_pretraining_is_run_again(corpus, tmp_path):
    config = TINY.changed({"epochs": 0.05, "pretraining": "context", "pretraining_share": 0.3})
    first = finish(Trial(config, corpus, tmp_path / "a", shared=tmp_path))
    zeroed(first.shared.path)
    second = finish(Trial(config, corpus, tmp_path / "b", shared=tmp_path))
    third = finish(Trial(config, corpus, tmp_path / "c", shared=tmp_path))
    assert second.progress.reused_questions == 0 < third.progress.reused_questions


@pytest.mark.parametrize("damage", [cut_off, zeroed])
def test_a_damaged_encoder_in_the_cache_is_made_again(encoders, damage, tmp_path, monkeypatch):
    monkeypatch.setenv("SPANSEARCH_CACHE", str(tmp_path))
    path = fetch_start(str(encoders())).path
    whole = path.read_bytes()
    damage(path)
    assert fetch_start(str(encoders())).path.read_bytes() == whole
