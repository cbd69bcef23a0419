"""The scripts in which spaces do not set words apart.

Korean is among them: it has spaces, but its particles follow a word without one.
"""

import re
from collections.abc import Iterable

UNSPACED = (
    r"\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese, Khmer
    r"\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"  # Korean
    r"\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Japanese kana
    r"\u2e80-\u2fdf\u3005-\u3007\u3100-\u312f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"  # Chinese
    r"\U00020000-\U000323af"
)
_ANY = re.compile(f"[{UNSPACED}]")
_MANY = 0.05  # of the answers; English ones quote far fewer such words


def is_unspaced(text: str) -> bool:
    return bool(_ANY.search(text))


def often_unspaced(answers: Iterable[str]) -> bool:
    found = list(map(is_unspaced, answers))
    return sum(found) > _MANY * len(found)
