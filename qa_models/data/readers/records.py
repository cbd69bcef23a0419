"""A record of a user's file, whose keys may be spelled in several ways."""

import math
import re
from functools import lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator


def _untabled(value: object) -> object:
    """Once a column has had a gap, pandas writes the gap as NaN, and 7 as 7.0."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else None if math.isnan(value) else value


def _or_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else _untabled(value)


MayBeBlank = BeforeValidator(_or_none)
# With a constraint pydantic decodes the text, and so refuses half of a surrogate pair here
# rather than when a submission is written.
Text = Annotated[str, StringConstraints(min_length=0), BeforeValidator(_untabled)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), MayBeBlank]


class Record(BaseModel):
    """`Id`, `isImpossible` and `answer start` are keys like `id`, `is_impossible` and
    `answer_start`. A field's exact name goes before other spellings, and those before synonyms.
    A key that could be either of two fields is the earlier one's.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)
    synonyms: ClassVar[dict[str, tuple[str, ...]]] = {"id": ("qid", "question_id")}

    @model_validator(mode="before")
    @classmethod
    def _respelled(cls, record: Any) -> Any:
        if isinstance(record, dict) and (keys := other_keys(cls, tuple(record))):
            return record | {field: record[key] for field, key in keys.items()}
        return record


@lru_cache(maxsize=256)
def bare(key: str) -> str:
    return re.sub(r"[\s_.-]", "", key).lower()


@lru_cache(maxsize=256)
def other_keys(kind: type[Record], keys: tuple[str, ...]) -> dict[str, str]:
    """For each field that is there under another key, that key."""
    found: dict[str, str] = {}
    for field in (field for field in kind.model_fields if field not in keys):
        free = [key for key in keys if key not in found.values()]
        for name in (field, *kind.synonyms.get(field, ())):
            if len(alike := [key for key in free if bare(key) == bare(name)]) > 1:
                raise ValueError(f"{' and '.join(map(repr, alike))} could each be the {field}")
            if alike:
                found[field] = alike[0]
                break
    return found
