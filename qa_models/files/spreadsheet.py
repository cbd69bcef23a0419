"""What a spreadsheet does to a CSV: it runs formulas, and retypes numbers and dates."""

import re
from collections.abc import Iterable

_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"  # East Asian spreadsheets also take the wide ones
_FORMULA = re.compile(rf"[{_SIGNS}][{_SIGNS}\s]*")
_SIGNED = re.compile(r"[+-]\d[\d.,]*%?")
_NUMBER = re.compile(r"\.?\d+(?:,\d+)*(?:\.\d+)?")
_AMOUNT = re.compile(rf"[-($€£ ]*({_NUMBER.pattern})[%)€ ]*")
_ROUNDED = r"-?\d([.,]\d+)?E[+-]\d+"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_RETYPED = re.compile(
    rf"""{_ROUNDED} | \#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|ERROR!) | Err:\d+
    | \d\d?(-|\.\ ){_MONTH}(-\d\d)? | {_MONTH}-\d\d
    | (\d\d?[/.]\d\d?[/.]\d\d(\d\d)? | \d{{4}}-\d\d-\d\d)(\ [\d:]+)? | \d+:\d\d:\d\d(\ [AP]M)?""",
    re.VERBOSE,
)


def inert(text: str) -> str:
    """With a space in front, if a spreadsheet would otherwise run it as a formula."""
    signs = _FORMULA.match(text)
    harmless = signs is None or signs.end() == len(text) or _SIGNED.fullmatch(text)
    return text if harmless else f" {text}"


def before_inert(cell: str) -> str:
    """Without the space that `inert` put in front."""
    return cell[1:] if inert(cell[1:]) == cell else cell


def answer_was_retyped(answer: str, context: str) -> bool:
    """Whether it is in a spreadsheet's spelling, such as 7 for 007, and not in the context's."""
    answer = answer.strip()
    if _RETYPED.fullmatch(answer):
        return answer not in context
    if not (amount := _AMOUNT.fullmatch(answer)):
        return False
    written = _NUMBER.findall(context)
    same_digits = _digits(amount[1]) in map(_digits, written)
    return not same_digits and _value(amount[1]) in map(_value, written)


def retyped_id(unknown: Iterable[str], missing: Iterable[str]) -> str | None:
    """One of the `unknown` ids that looks like a spreadsheet's spelling of a `missing` one."""
    values = {_value(id) for id in missing if _NUMBER.fullmatch(id)}
    for id in unknown:
        if _RETYPED.fullmatch(id) or (_NUMBER.fullmatch(id) and _value(id) in values):
            return id
    return None


def _digits(number: str) -> str:
    """What scoring sees of it."""
    return re.sub(r"\D", "", number)


def _value(number: str) -> float:
    return float(number.replace(",", ""))
