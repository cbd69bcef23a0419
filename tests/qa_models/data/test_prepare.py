import pytest

from qa_models.data.corpus import Words
from qa_models.errors import InputError
from tests.support import corpus_of, entry

TEXT = "The  cat\nsat on 😀 unmatted floors."
LONG = "word " * 1500 + "end"
TRAIN = [(TEXT, [entry("a", "Who sat?", "cat\nsat", context=TEXT), entry("b", "Why?")])]
OTHER = [("A dog.", [entry("d", "What?", "dog", 2)])]


def test_answers_align_by_overlap_and_contexts_are_stored_once(tmp_path):
    corpus = corpus_of(
        tmp_path, [*TRAIN, (TEXT, [entry("c", "How?", "matted", context=TEXT)])], OTHER, OTHER
    )
    train = corpus.train
    found = [TEXT[slice(*train.characters_of(n, *span))] for n, span in enumerate(train.span)]
    assert found == ["cat\nsat", "", "unmatted"]
    assert len(train.context_bounds) == 2
    assert not train.context_words.flags.writeable  # mapped, so shared between processes


def test_training_losses_are_counted_but_dev_and_test_lose_nothing(tmp_path):
    hard = [
        (LONG, [entry("long", "Which?", "end", context=LONG)]),
        (
            TEXT,
            [entry("moved", "Who?", "cat", 0), entry("wordy", "why " * 101), entry("none", " ")],
        ),
    ]
    odd = (TEXT, [entry("odd", "Eh?") | {"is_impossible": False}])
    kept = corpus_of(tmp_path / "a", [*TRAIN, *hard, odd, *OTHER], OTHER, OTHER)
    assert len(kept.train) == 2
    assert kept.manifest.left_out == {
        "with a context of over 1,000 tokens": 1,
        "with an answer that is not at its answer_start": 1,
        "with a question of over 100 tokens": 1,
        "with an empty question or context": 1,
        "with answers and is_impossible at odds": 1,
        "also in dev or test": 1,
    }
    assert "1 also in dev or test" in kept.describe()

    whole = corpus_of(tmp_path / "b", TRAIN, hard, hard)
    assert len(whole.dev) == len(whole.test) == 4
    assert whole.dev.context_lengths[0] == 1502


def test_nothing_to_train_on_is_refused(tmp_path):
    with pytest.raises(InputError, match="no question to train on: 2 also in dev"):
        corpus_of(tmp_path, TRAIN, TRAIN, OTHER)


def test_a_token_is_looked_up_as_written_then_lower_cased(tmp_path):
    corpus = corpus_of(tmp_path, TRAIN, OTHER, OTHER, "the 1 1\nWho 2 2\nwho 3 3\ndog 4 4\n")
    words = Words.read(corpus.folder / "vocabulary.json").words
    first = {w: corpus.vocabulary.vectors[words.index(w), 0] for w in ("The", "Who", "dog", "cat")}
    assert first == {"The": 1, "Who": 2, "dog": 4, "cat": 0}
    assert words.index("dog") >= corpus.manifest.training_words
