import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.preparation.splits import SourceFiles, divide, read_files
from qa_models.errors import InputError


def from_rows(folder, *places, share=None):
    """One training file, with a question for each (title, context)."""
    rows = [
        {"title": t, "context": c, "question": f"{n}?", "is_impossible": True}
        for n, (t, c) in enumerate(places)
    ]
    (folder / "train.json").write_text(json.dumps(rows))
    return divide(read_files(SourceFiles([folder / "train.json"], [], [], folder)), share)


@given(st.lists(st.integers(1, 40), min_size=5, max_size=30))
def test_without_a_dev_file_whole_articles_are_held_out(tmp_path_factory, sizes):
    places = [(f"t{a}", f"{a} {n % 3}") for a, size in enumerate(sizes) for n in range(size)]
    splits, notes = from_rows(tmp_path_factory.getbasetemp(), *places)
    train, dev = ({question.article for question in splits[name]} for name in ("train", "dev"))
    assert train
    assert dev
    assert not train & dev
    assert len(splits["train"]) + len(splits["dev"]) == len(places)
    assert f"{len(dev)} of the {len(sizes)} articles, with {len(splits['dev'])} q" in notes[0]
    assert "no test file" in notes[-1]


def test_one_article_is_divided_by_paragraph_and_one_paragraph_by_question(tmp_path):
    _, notes = from_rows(tmp_path, *[("only", f"text {n // 2}") for n in range(40)])
    assert "4 of the 20 paragraphs, with 8 questions" in notes[0]
    _, notes = from_rows(tmp_path, *40 * [("only", "text")])
    assert "8 of the 40 questions" in notes[0]
    with pytest.raises(InputError, match="too few sound labels"):
        from_rows(tmp_path, ("only", "text"))


@pytest.mark.parametrize(
    ("total", "share", "held"),
    [(500, None, 100), (3000, None, 400), (5000, None, 500), (500, 0.5, 250)],
)
def test_the_share_suits_the_data_and_a_small_dev_is_called_so(tmp_path, total, share, held):
    splits, notes = from_rows(tmp_path, *[(n // 5, n) for n in range(total)], share=share)
    assert len(splits["dev"]) == held
    assert ("too few to choose" in notes[1]) == (held < 200)


def test_no_few_large_articles_make_up_dev(tmp_path):
    sizes = 5 * [90] + 50 * [8]
    splits, _ = from_rows(tmp_path, *[(a, a) for a, size in enumerate(sizes) for _ in range(size)])
    assert len({question.article for question in splits["dev"]}) >= 10


def test_copies_of_a_context_are_held_out_together(tmp_path):
    places = [(None, f"{word}{n}{' ' * n}") for n in range(20) for word in ("Text ", "text")]
    splits, _ = from_rows(tmp_path, *places)
    train, dev = (
        {q.context.split()[-1].removeprefix("text") for q in splits[name]}
        for name in ("train", "dev")
    )
    assert len(dev) == 4
    assert not train & dev
