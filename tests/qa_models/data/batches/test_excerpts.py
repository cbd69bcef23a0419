import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.batches.excerpts import excerpts
from qa_models.data.batches.ordering import word_ids
from qa_models.data.corpus import NULL, PADDING, Words
from tests.support import corpus_of, entry


def cut(corpus, questions, tokens, seed=0):
    texts, span = word_ids(corpus.train, questions), corpus.train.span[questions]
    return excerpts(corpus.vocabulary, *texts, span, tokens, np.random.default_rng(seed))


@given(tokens=st.integers(8, 80), seed=st.integers(0, 99))
def test_an_excerpt_keeps_the_answer_and_the_order_of_the_words(corpus, tokens, seed):
    questions = np.random.default_rng(seed).choice(len(corpus.train), 16)
    wholes, spans = word_ids(corpus.train, questions)[0], corpus.train.span[questions]
    rows = zip(wholes, spans, *cut(corpus, questions, tokens, seed), strict=True)
    for whole, (first, last), part, (new_first, new_last) in rows:
        assert part[0] == NULL
        assert np.count_nonzero(part != PADDING) == min(tokens, np.count_nonzero(whole != PADDING))
        assert list(part[new_first : new_last + 1]) == list(whole[first : last + 1])
        remaining = iter(whole)
        assert all(word in remaining for word in part)


def test_it_has_the_sentences_most_like_the_question_and_cuts_a_long_answer_short(tmp_path):
    text = "Owls hunt mice at night. It is so. It is. Red foxes dig deep dens. It is so too."
    long = text[: text.index(" dens")]
    questions = [
        entry("a", "Do red foxes dig?", "mice", context=text),
        entry("b", "When do owls hunt mice, and red foxes dig?"),
        entry("c", "What?", long, context=text),
    ]
    other = [("x", [entry("d", "y")])]
    corpus = corpus_of(tmp_path, [(text, questions)], other, other, "is 1 0\n")
    words = Words.read(corpus.folder / "vocabulary.json").words
    contexts, spans = cut(corpus, np.arange(3), tokens=13)
    assert [" ".join(words[n] for n in row[1:]) for row in contexts] == [
        *2 * ["Owls hunt mice at night . Red foxes dig deep dens ."],
        "Owls hunt mice at night . It is so . It is",
    ]
    assert spans.tolist() == [[3, 3], [0, 0], [1, 12]]
