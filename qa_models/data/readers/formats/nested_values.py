"""A list or a record of answers within one cell of a table. No cell is ever run as code."""

import json
import re
import warnings
from ast import literal_eval
from contextlib import suppress
from typing import Any

from qa_models.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+" """
# What NumPy wraps around a list, and the commas that it sometimes leaves out between items.
_PARTS = re.compile(
    rf"""(?P<item> {_QUOTED} | -?\d[\d.]* ) (?P<gap> \s+(?=['"\d-]) )?
       | (?P<wrapper> array(?=\() | ,\s*dtype=[\w'<]+ )""",
    re.VERBOSE,
)
_STRUCTURE = re.compile(r"""\[?\s*\{\s*['"]|\[\s*['"]""")


def unpacked(cell: str, context: str, place: str) -> Any:
    """From JSON, or from the way that Python and NumPy print. Any other cell is text, and so is
    one that the `context` has, such as `[3]`.
    """
    text = cell.strip()
    if not text.startswith(("[", "{")) or (text in context and text != "[]"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return literal_eval(_PARTS.sub(_plain, text))
    if _STRUCTURE.match(text):
        raise InputError(f"{place}: {text[:60]!r} is not a whole list or record of answers")
    return cell


def _plain(part: re.Match[str]) -> str:
    return "" if part["wrapper"] else part["item"] + ", " * bool(part["gap"])
