import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.batches.ordering import prediction_order, training_order
from qa_models.models.word.batches import make_batch


@given(size=st.integers(1, 200), seed=st.integers(0, 9))
def test_an_epoch_holds_each_question_once(corpus, size, seed):
    batches = training_order(corpus.train, size, seed, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(len(corpus.train)))
    assert len(batches) == -(-len(corpus.train) // size)  # resuming counts on it


def test_batches_are_of_similar_length_and_differ_between_epochs(corpus):
    first, second = (training_order(corpus.train, 32, 0, epoch) for epoch in (0, 1))
    lengths = corpus.train.context_lengths
    assert sum(len(batch) * lengths[batch].max() for batch in first) < 1.05 * lengths.sum()
    assert {tuple(batch) for batch in first}.isdisjoint(tuple(batch) for batch in second)


def test_prediction_covers_each_question_once(corpus):
    everything = np.arange(len(corpus.dev))
    assert sorted(np.concatenate(prediction_order(corpus.dev.context_lengths, 500))) == [
        *everything
    ]


def test_a_batch_holds_its_contexts_vectors(corpus):
    split, questions = corpus.train, np.array([5, 900, 33])
    batch = make_batch(corpus.vocabulary, split, questions)
    for row, mask, n in zip(
        batch.context, batch.context_mask, split.context_of[questions], strict=True
    ):
        words = split.context_words[split.context_bounds[n] : split.context_bounds[n + 1]]
        assert np.array_equal(batch.vectors[row[mask]], corpus.vocabulary.vectors[words])
