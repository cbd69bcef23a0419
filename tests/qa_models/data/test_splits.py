import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.splits import SourceFiles, read_splits
from qa_models.errors import InputError


def from_rows(folder, *places):
    """One training file, with a question for each (title, context)."""
    rows = [{"title": t, "context": c, "question": "?", "is_impossible": True} for t, c in places]
    (folder / "train.json").write_text(json.dumps(rows))
    return read_splits(SourceFiles([folder / "train.json"], [], [], folder))


@given(st.lists(st.integers(1, 40), min_size=2, max_size=30))
def test_without_a_dev_file_whole_articles_are_held_out(tmp_path_factory, sizes):
    places = [(f"t{a}", f"{a} {n % 3}") for a, size in enumerate(sizes) for n in range(size)]
    splits, notes = from_rows(tmp_path_factory.getbasetemp(), *places)
    train, dev = ({question.article for question in splits[name]} for name in ("train", "dev"))
    assert train
    assert dev
    assert not train & dev
    assert len(splits["train"]) + len(splits["dev"]) == len(places)
    assert f"{len(dev)} of the {len(sizes)} articles, with {len(splits['dev'])} q" in notes[0]
    assert "no test file" in notes[1]


def test_one_article_is_divided_by_paragraph_and_one_paragraph_is_refused(tmp_path):
    splits, notes = from_rows(tmp_path, *[("only", f"text {n // 2}") for n in range(40)])
    assert len(splits["dev"]) == 4
    assert "2 of the 20 paragraphs" in notes[0]
    with pytest.raises(InputError, match="one context, so none can be held out"):
        from_rows(tmp_path, ("only", "text"), ("only", "text"))


def test_copies_of_a_context_are_held_out_together(tmp_path):
    places = [(None, f"{word}{n}{' ' * n}") for n in range(20) for word in ("Text ", "text")]
    splits, _ = from_rows(tmp_path, *places)
    train, dev = (
        {q.context.split()[-1].removeprefix("text") for q in splits[name]}
        for name in ("train", "dev")
    )
    assert len(dev) == 2
    assert not train & dev
