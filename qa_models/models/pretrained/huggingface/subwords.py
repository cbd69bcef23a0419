"""An encoder's own tokens: cutting text into them, and saying which words each belongs to."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from tokenizers import Tokenizer

from qa_models.data.batches.ordering import LENGTH_STEP
from qa_models.data.corpus import Ints, Split
from qa_models.models.pretrained.huggingface.network import TOKENIZER, TOKENIZER_CONFIG

LONGEST_INPUT = 384  # what answering models are usually trained on


class Context(NamedTuple):
    """Each [tokens]. Words are positions of the split, so the first is 1."""

    ids: Ints
    starts: Ints  # the word at which an answer starts if it starts at this token
    ends: Ints  # likewise for its end
    first_words: Ints  # the words that the token overlaps; for white space, first > last
    last_words: Ints

    def tokens_of(self, first: int, last: int) -> tuple[int, int] | None:
        """The first and last token of these words."""
        start = int(np.searchsorted(self.last_words, first))
        end = int(np.searchsorted(self.first_words, last, side="right")) - 1
        return (start, end) if start <= end else None

    def part(self, tokens: slice | Ints) -> "Context":
        return Context(*(each[tokens] for each in self))

    @property
    def widths(self) -> Ints:
        """The words that each token has to choose from."""
        return np.maximum(1, self.last_words - self.first_words + 1)

    def edges(self, slots: int) -> Ints:
        """[2, tokens, slots], the word at which an answer starts or ends. From the usual one,
        slots go inwards, and then round to any that are further out.
        """
        usual, first = np.stack([self.starts, self.ends])[..., None], self.first_words[:, None]
        steps, widths = np.array([1, -1])[:, None, None] * np.arange(slots), self.widths[:, None]
        return np.where(widths > 1, first + (usual - first + steps) % widths, usual)


class Frame(NamedTuple):
    """The special tokens around a question and its context."""

    opening: Ints
    between: Ints
    closing: Ints
    context_type: int  # the `token_type_ids` from the context on


class Subwords:
    def __init__(self, files: Mapping[str, bytes], settings: Any) -> None:
        described = json.loads(files[TOKENIZER_CONFIG])
        self._tokenizer = tokenizer = Tokenizer.from_buffer(files[TOKENIZER])
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a "[SEP]" in a user's text is just text
        self._special = [n for n, t in tokenizer.get_added_tokens_decoder().items() if t.special]
        self._unknown = tokenizer.token_to_id(described.get("unk_token") or "")
        self.frame = _frame(tokenizer)
        self.padding = getattr(settings, "pad_token_id", None) or 0
        self.has_types = "token_type_ids" in described["model_input_names"]
        # RoBERTa's positions start at 2.
        positions = getattr(settings, "max_position_embeddings", np.inf) - 2
        longest = int(min(LONGEST_INPUT, positions, described.get("model_max_length", np.inf)))
        self.longest = longest - longest % LENGTH_STEP  # so that padding never passes it
        self.framing = sum(map(len, self.frame[:3]))
        if self.longest < 32:
            raise ValueError(f"it reads only {longest} tokens at a time")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def questions(self, texts: Sequence[str]) -> list[Ints]:
        """One that would take over a third of the input loses its middle: a long question tends to
        name its subject first, and to ask last.
        """
        most, cut = self.longest // 3, []
        tidy = [" ".join(text.split()) for text in texts]
        for encoding in self._tokenizer.encode_batch_fast(tidy, add_special_tokens=False):
            ids = self._ordinary(encoding.ids)
            cut.append(np.delete(ids, slice(most // 4, max(0, len(ids) - most + most // 4))))
        return cut

    def framed(self, question: str, context: str) -> tuple[list[int], list[int]]:
        """The ids and types of the two as one text, as far as the model can read."""
        pair = self._tokenizer.encode(question, context)
        return pair.ids[: self.longest], pair.type_ids[: self.longest]

    def room(self, question: Ints) -> int:
        """For the context."""
        return self.longest - self.framing - len(question)

    def contexts(self, split: Split, texts: Sequence[str], numbers: Sequence[int]) -> list[Context]:
        encodings = self._tokenizer.encode_batch(
            [texts[n] for n in numbers], add_special_tokens=False
        )
        contexts = []
        for number, encoding in zip(numbers, encodings, strict=True):
            words = split.context_offsets[slice(*split.context_bounds[number : number + 2])][1:]
            size = len(encoding) if len(words) else 0
            offsets = np.array(encoding.offsets[:size], np.int32).reshape(-1, 2)
            contexts.append(
                _aligned(self._ordinary(encoding.ids[:size]), offsets, words, texts[number])
            )
        return contexts

    def _ordinary(self, ids: list[int]) -> Ints:
        """Sentencepiece also holds its special tokens as pieces that text can match."""
        array = np.array(ids, np.int32)
        if self._unknown is not None and not set(ids).isdisjoint(self._special):
            array[np.isin(array, self._special)] = self._unknown
        return array


def _frame(tokenizer: Tokenizer) -> Frame:
    pair = tokenizer.encode("a", "a")
    # Not by `sequence_ids`, which some post-processors leave out.
    own = len(tokenizer.encode("a", add_special_tokens=False))
    ids, text = np.array(pair.ids), np.flatnonzero(np.array(pair.special_tokens_mask) == 0)
    if not own or len(text) != 2 * own or text[0] == 0:
        raise ValueError("its tokenizer puts no token first that could stand for no answer")
    between = ids[text[own - 1] + 1 : text[own]]
    return Frame(ids[: text[0]], between, ids[text[-1] + 1 :], pair.type_ids[text[own]])


def _aligned(ids: Ints, offsets: Ints, words: Ints, text: str) -> Context:
    """By character offsets [tokens, 2] and [words, 2]. A token's may take in the space before it,
    overlap its neighbour's, or stop short of an accent; none of that changes which words it meets.
    """
    first = np.maximum.accumulate(np.searchsorted(words[:, 1], offsets[:, 0], side="right"))
    last = np.maximum.accumulate(np.searchsorted(words[:, 0], offsets[:, 1]) - 1)
    starts, ends = first.clip(max=len(words) - 1), last.clip(min=0)
    for token in np.flatnonzero(first < last):
        # Of several words, as in `).` or `cannot`, an answer seldom takes the outer punctuation.
        met = range(first[token], last[token] + 1)
        solid = [n for n in met if not all(map(_is_punctuation, text[slice(*words[n])]))]
        starts[token], ends[token] = (solid[0], solid[-1]) if solid else (met[-1], met[0])
    return Context(ids, *((places + 1).astype(np.int32) for places in (starts, ends, first, last)))


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character != "%"
