import numpy as np
import pytest

from qa_models.config.recipes import recipe
from qa_models.data.batches.ordering import word_ids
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
        (TEXT, [entry("lost", "Who?", "dog", 0), entry("wordy", "why " * 101)]),
        (" ", [entry("blank", "Who?")]),
    ]
    odd = (TEXT, [entry("odd", "Eh?") | {"is_impossible": False}])
    kept = corpus_of(tmp_path / "a", [*TRAIN, *hard, odd, *OTHER], OTHER, OTHER)
    assert len(kept.train) == 2
    assert kept.manifest.left_out == {
        "with an answer that cannot be placed": 1,
        "with a question of over 100 tokens": 1,
        "with an empty context": 1,
        "with labels that contradict each other": 1,
        "also in dev or test": 1,
    }
    assert "1 also in dev or test" in kept.describe()

    hard.append((LONG, [entry("long", "Which?", "end", context=LONG)]))
    whole = corpus_of(tmp_path / "b", TRAIN, hard, hard)
    assert len(whole.dev) == len(whole.test) == 4
    assert whole.dev.context_lengths[-1] == 1502


@pytest.mark.parametrize(
    ("context", "answer", "start", "expected"),
    [
        ("a cat, a cat", "cat", 9, (9, 12)),
        ("😀😀 a cat", "cat", 7, (5, 8)),  # counted in UTF-16
        ("One.\r\nA cat\r\nsat", "cat\nsat", 7, (8, 16)),
        ("a party for art", " art", -1, (12, 15)),
        ("cat", "cat", 99, (0, 3)),
        ("a cat, a cat", "cat", 0, (2, 5)),
        ("a cat", "dog", 2, None),
    ],
)
def test_a_wrong_start_is_repaired_and_reported(tmp_path, context, answer, start, expected):
    corpus = corpus_of(tmp_path, TRAIN, [(context, [entry("x", "?", answer, start)])], OTHER)
    first, last = corpus.dev.span[0]
    assert (corpus.dev.characters_of(0, first, last) if first > 0 else None) == expected
    reported = "answer_start was repaired" in corpus.describe()
    assert reported == (start >= 0 and expected not in (None, (start, start + 3)))
    assert ("not in its context" in corpus.describe()) == (expected is None)


def test_a_long_context_is_trained_on_in_the_answers_passage_and_tempting_ones(tmp_path):
    text = " ".join(f"w{n}" for n in range(3000))
    qas = [entry("a", "w100 ?", "w2000 w2001", context=text), entry("b", "w2990 ?")]
    corpus = corpus_of(tmp_path, [(text, qas)], OTHER, OTHER, "w1 1\n")
    words = Words.read(corpus.folder / "vocabulary.json").words
    contexts, _ = word_ids(corpus.train, np.arange(5))
    answered, tempting, other, unanswerable, _ = ([words[id] for id in row] for row in contexts)
    (first, last), *rest = corpus.train.span.tolist()
    assert answered[first : last + 1] == ["w2000", "w2001"]
    assert rest == 4 * [[0, 0]]
    assert "w100" in tempting
    assert "w2000" not in other
    assert "w2990" in unanswerable
    assert contexts.shape[1] < 300


def test_a_long_answer_is_never_cut_and_sets_the_longest(tmp_path):
    text = " ".join(f"w{n}" for n in range(9000))
    answers = [
        " ".join(f"w{n}" for n in range(start, start + 300)) for start in range(0, 8000, 777)
    ]
    qas = [entry(n, "?", answer, context=text) for n, answer in enumerate(answers)]
    corpus = corpus_of(tmp_path, [(text, qas)], OTHER, OTHER, "w1 1\n")
    train, contexts = corpus.train, corpus.texts("train").contexts
    found = [
        contexts[train.context_of[n]][slice(*train.characters_of(n, *span))]
        for n, span in enumerate(train.span)
    ]
    assert list(filter(None, found)) == answers
    assert corpus.profile.longest_answer == 375
    fitted = [recipe(name).fitted_to(corpus.profile).longest_answer for name in ("fast", "bidaf")]
    assert fitted == [375, 15]


def test_an_empty_answer_is_trained_on_as_no_answer(tmp_path):
    blank = entry("a", "Who?", "", -1) | {"is_impossible": True}
    corpus = corpus_of(tmp_path, [(TEXT, [blank])], OTHER, OTHER)
    assert corpus.train.span.tolist() == [[0, 0]]


def test_contradictions_are_not_most_of_training_nor_any_of_dev(tmp_path):
    def rows(doubtful):
        qas = [[entry(n, "Who?", "cat", 0)] for n in range(40)]
        for (qa,) in qas[:doubtful]:
            qa["answers"] = []
        return [(f"cat {n}", each) for n, each in enumerate(qas)]

    corpus = corpus_of(tmp_path / "a", rows(20), [], [])
    assert corpus.manifest.left_out == {"with labels that contradict each other": 20}
    assert all(corpus.texts("dev").answers)
    with pytest.raises(InputError, match=r"train\.json: the labels of 21 of 40"):
        corpus_of(tmp_path / "b", rows(21), [], [])
    with pytest.raises(InputError, match=r"dev\.json: the labels of 1 of 40"):
        corpus_of(tmp_path / "c", TRAIN, rows(1), [])


def test_nothing_to_train_on_is_refused(tmp_path):
    with pytest.raises(InputError, match="no question to train on: 2 also in dev"):
        corpus_of(tmp_path, TRAIN, TRAIN, OTHER)


def test_a_token_is_looked_up_as_written_then_lower_cased(tmp_path):
    corpus = corpus_of(tmp_path, TRAIN, OTHER, OTHER, "the 1 1\nWho 2 2\nwho 3 3\ndog 4 4\n")
    words = Words.read(corpus.folder / "vocabulary.json").words
    first = {w: corpus.vocabulary.vectors[words.index(w), 0] for w in ("The", "Who", "dog", "cat")}
    assert first == {"The": 1, "Who": 2, "dog": 4, "cat": 0}
    assert words.index("dog") >= corpus.manifest.training_words
