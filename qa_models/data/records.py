"""A record of a user's file, whose keys may be spelled in several ways."""

import re
from functools import lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator


def _whole(id: object) -> object:
    """pandas writes 7 as 7.0 once a column has had a gap."""
    return int(id) if isinstance(id, float) and id.is_integer() else id


Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_whole)]


class Record(BaseModel):
    """`Id`, `isImpossible` and `answer start` are keys like `id`, `is_impossible` and
    `answer_start`. A field's exact name goes before other spellings, and those before synonyms.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)
    synonyms: ClassVar[dict[str, tuple[str, ...]]] = {"id": ("qid", "question_id")}

    @model_validator(mode="before")
    @classmethod
    def _respelled(cls, record: Any) -> Any:
        if isinstance(record, dict) and (keys := _other_keys(cls, tuple(record))):
            return record | {field: record[key] for field, key in keys.items()}
        return record


def bare(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


@lru_cache(maxsize=256)
def _other_keys(kind: type[Record], keys: tuple[str, ...]) -> dict[str, str]:
    """For each field that is there under another key, that key."""
    found = {}
    for field in (field for field in kind.model_fields if field not in keys):
        for name in (field, *kind.synonyms.get(field, ())):
            if len(alike := [key for key in keys if bare(key) == bare(name)]) > 1:
                raise ValueError(f"{' and '.join(map(repr, alike))} could each be the {field}")
            if alike:
                found[field] = alike[0]
                break
    return found
