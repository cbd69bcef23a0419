"""A space to search: axes around a base. A point is one choice on each axis that applies."""

import math
import random
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from qa_models.config import Config
from qa_models.config.equivalence import canonical_form
from qa_models.config.options.auto_values import Profile
from qa_models.config.rules import ARCHITECTURE, CONDITIONAL, NEEDS, lacking
from qa_models.config.start import Start
from qa_models.errors import InputError
from search.spaces.axes import Axis, Options, Value, plain
from search.spaces.definition import Definition

MOST_LISTED = 20_000  # points; a larger space is only ever sampled
_DRAWS = 1000
_OF_THE_OPTIMIZER = ("learning_rate", "weight_decay")  # another one takes only a user's values


@dataclass(frozen=True)
class Space:
    base: Config
    axes: dict[str, Axis]
    first: tuple[Options, ...] = ()
    starts: Mapping[str, Start] = field(default_factory=dict)  # by name, once they are fetched
    chosen: Collection[str] = ()  # the options that the user set, as opposed to the recipe
    profile: Profile | None = None  # of the data, once that is known

    @classmethod
    def around(cls, base: Config, definition: Definition, fixed: Collection[str] = ()) -> Self:
        """Without the axes that the command line has `fixed`."""
        axes = {name: axis for name, axis in definition.vary.items() if name not in fixed}
        for name, axis in axes.items():
            if definition.include_base and axis.choices:
                choices = dict.fromkeys([*axis.choices, plain(getattr(base, name))])
                axes[name] = axis.model_copy(update={"choices": tuple(choices)})
        return cls(base, axes, definition.first)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.axes)

    def config(self, point: Options) -> Config:
        own = {n: getattr(self.base, n) for n in _OF_THE_OPTIMIZER if n in self.chosen}
        config = self.base.changed(own | point)
        if start := self.starts.get(config.start_from or ""):
            start.check(config)
        return config

    def canonical_form(self, point: Options) -> Hashable:
        """Equal for points that train the same model."""
        if (key := frozenset(point.items())) not in self._forms:
            self._forms[key] = canonical_form(self.config(point), self.profile)
        return self._forms[key]

    @cached_property
    def _forms(self) -> dict[Hashable, Hashable]:
        """Each proposal asks again for those of all earlier trials."""
        return {}

    def start_names(self) -> list[str]:
        axis = self.axes.get("start_from")
        names = [self.base.start_from, *(axis.choices if axis else ())]
        return [str(name) for name in dict.fromkeys(names) if name]

    def makes_sense(self, point: Options) -> bool:
        with suppress(InputError):
            return bool(self.config(point))
        return False

    def draw(self, pick: Callable[[str, Axis], Value]) -> Options:
        """The point of the values that `pick` gives. It may not make sense."""
        point: Options = {}
        for name in self._order:
            if self._applies(name, point):
                point[name] = pick(name, self.axes[name])
        return point

    def completed(self, options: Options) -> Options:
        """The point with these options, and otherwise as near to the base as the axes allow."""
        return self.draw(lambda name, axis: options.get(name, axis.nearest(self.usual(name))))

    def usual(self, name: str) -> Value:
        """The base's value, as a number if the axis has no `none`."""
        value = plain(getattr(self.base, name))
        return value if value in self.axes[name].choices else plain(self.base.in_effect(name))

    def known_good(self) -> list[Options]:
        """What to try before anything is known: the base, then the definition's `first`."""
        points = filter(self.makes_sense, map(self.completed, [{}, *self.first]))
        distinct: dict[Hashable, Options] = {}
        for point in points:
            distinct.setdefault(self.canonical_form(point), point)
        return list(distinct.values())

    def one_factor_changes(self, point: Options) -> list[tuple[str, Options]]:
        """Each option with a point that differs from this one in it, and in what hangs on it."""
        changes: dict[Hashable, tuple[str, Options]] = {}
        for name in (name for name in self.axes if name in point):
            for value in self.axes[name].key_values(self.usual(name)):
                changed = self.completed(point | {name: value})
                if self.makes_sense(changed):
                    changes.setdefault(self.canonical_form(changed), (name, changed))
        changes.pop(self.canonical_form(point), None)
        return list(changes.values())

    def near(self, point: Options, rng: random.Random) -> Iterator[Options]:
        """Points that make sense, from `point` outwards. If the space can be listed, all of it."""
        for attempt in range(_DRAWS):
            kept = rng.sample(sorted(point), max(0, len(point) - (attempt + 29) // 30))
            other = self._redrawn({name: point[name] for name in kept}, rng)
            if self.makes_sense(other):
                yield other
        if self.has_at_most(MOST_LISTED):
            yield from self.points()

    def has_at_most(self, points: int) -> bool:
        """Going by its axes alone."""
        return math.prod(axis.count for axis in self.axes.values()) <= points

    @cached_property
    def size(self) -> int | None:
        """How many different models it holds, if it can be listed."""
        listed = self.has_at_most(MOST_LISTED)
        return (
            len({canonical_form(self.config(p), self.profile) for p in self.points()})
            if listed
            else None
        )

    def points(self) -> Iterator[Options]:
        """Every point that makes sense."""
        points: list[Options] = [{}]
        for name in self._order:
            values, grown = self.axes[name].values(), []
            for point in points:
                applies = self._applies(name, point)
                grown += [point | {name: value} for value in values] if applies else [point]
            points = grown
        return filter(self.makes_sense, points)

    def sample(self) -> Iterator[Config]:
        """Many of its configurations, the same each time."""
        rng = random.Random(0)
        points = (self._redrawn({}, rng) for _ in range(_DRAWS))
        return map(self.config, filter(self.makes_sense, points))

    def may_pretrain(self) -> bool:
        axis = self.axes.get("pretraining")
        return any(kind != "none" for kind in (axis.choices if axis else [self.base.pretraining]))

    def check(self) -> None:
        """Refuse a space in which nothing can run, or an axis that could never matter."""
        rng, idle, usable = random.Random(0), set(self.axes), False
        for _ in range(_DRAWS):
            point = self._redrawn({}, rng)
            idle -= point.keys()
            usable = usable or self.makes_sense(point)
            if usable and not idle:
                break
        for name in sorted(idle):
            need = lacking(name, self.base)
            cause = f"; it needs {need}" if need else ""
            raise InputError(f"vary: {name}: applies to no trial of this space{cause}")
        for key, entries in {"vary": [] if usable else [{}], "first": self.first}.items():
            for entry in entries:
                try:
                    self.config(self.completed(entry))
                except InputError as error:
                    raise InputError(f"{key}: {error}") from None

    def _redrawn(self, kept: Options, rng: random.Random) -> Options:
        return self.draw(lambda name, axis: kept[name] if name in kept else axis.sample(rng))

    def _applies(self, name: str, chosen: Options) -> bool:
        """Not if its `when` fails, nor if the part that it sets is absent."""
        conditions = self.axes[name].when
        if name in ARCHITECTURE and self.base.start_from:
            return False  # the start has settled it
        if not conditions and name not in CONDITIONAL:
            return True
        draft = self.base.drafted(chosen, where_apt=True)
        return not lacking(name, draft) and all(
            plain(getattr(draft, other)) in values for other, values in conditions.items()
        )

    @cached_property
    def _order(self) -> list[str]:
        """Each axis after those that decide whether it applies."""
        ranks = {name: rank for rank, name in enumerate(NEEDS, 1)}
        for name, axis in self.axes.items():
            ranks[name] = max(ranks.get(other, 0) for other in (name, *axis.when))
        return sorted(self.axes, key=ranks.__getitem__)
