"""A search's options, as a command line or a Python caller gives them."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from qa_models.calls.options import ModelOptions, Positive, Text, as_text, number, start_named

MOST_SEEDS = 100
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def _duration(given: object) -> float:
    text = f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given)
    part = r"(\d+(?:\.\d+)?)([dhms])"
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise ValueError(f"expected a time such as 45s, 90m or 1h30m, not {given!r}")
    return seconds


def _seeds(least: int) -> BeforeValidator:
    wanted = f"how many seeds, at least {least} and at most {MOST_SEEDS}"
    return number(int, wanted, lambda count: least <= count <= MOST_SEEDS)


def _as_in_a_file(part: Any) -> Any:
    """A space, or a part of one, with every scalar as text."""
    if isinstance(part, Mapping):
        return {str(key): _as_in_a_file(value) for key, value in part.items()}
    if isinstance(part, Iterable) and not isinstance(part, str | os.PathLike):
        return list(map(_as_in_a_file, part))
    return as_text(part)


# Ray counts a GPU in ten-thousandths.
_GPU = number(float, "a share of one GPU, from 0 to 1", lambda x: 0 <= x == round(x, 4) <= 1)


class SearchOptions(ModelOptions):
    space: Annotated[str | dict[str, Any], BeforeValidator(_as_in_a_file)] | None = None
    base: str | None = None
    seeds: Annotated[int, _seeds(1)] | None = None
    trials: Positive | None = None
    time: Annotated[float, BeforeValidator(_duration)] | None = None  # seconds
    confirm: Annotated[int, _seeds(2)] | None = None
    keep: Positive | None = None
    dry_run: bool = False
    cpus_per_trial: Positive | None = None
    gpus_per_trial: Annotated[float, _GPU] | None = None
    address: str | None = None
    storage: Text | None = None

    @model_validator(mode="after")
    def _is_not_on_windows(self) -> Self:
        if sys.platform == "win32":
            raise ValueError(
                "a search does not run on Windows, where Ray cannot be kept off the network; "
                "run it in WSL (`wsl --install`)"
            )
        return self

    @property
    def space_name(self) -> str:
        if isinstance(self.space, dict):
            return "space"
        return self.space or ("pretrained" if start_named(self.settings) else "ablation")

    @property
    def subject(self) -> str:
        return Path(self.space_name).stem
