"""The words of an answer that count in scoring."""

import re
import string
from unicodedata import category

from qa_models.data.text.scripts import UNSPACED

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_UNIT = re.compile(f"[{UNSPACED}]|[^{UNSPACED}]+")


def normalize(text: str) -> list[str]:
    """As SQuAD's official script has them: lower-cased, without ASCII punctuation or articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def characters(text: str) -> list[str]:
    """The same without any script's punctuation, and with each letter of an unspaced one apart."""
    plain = "".join(character for character in text if category(character)[0] != "P")
    return [unit for word in normalize(plain) for unit in _UNIT.findall(word)]
