"""When two texts count as the same one."""

import re
import unicodedata

_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")


def folded(text: str) -> str:
    """Without the spacing, case, accents and punctuation that copying a text may change.

    Folding a text's tokens and joining them gives the same.
    """
    return _NEITHER_LETTER_NOR_DIGIT.sub("", unicodedata.normalize("NFKD", text).casefold())
