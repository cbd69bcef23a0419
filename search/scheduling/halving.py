"""Asynchronous successive halving with promotion: which paused trial goes on, and when."""

import math
from collections.abc import Iterable
from statistics import fmean, median
from typing import NamedTuple

from search.runs.records import TrialRecord
from search.scheduling.rungs import REDUCTION, Rung, scores_at

DOUBLING = 0.02  # of the best score; a model that is twice as dear must be so much better
LAST_CALL = 1.1  # times the seconds that a trial needs to finish
NEAR_ENOUGH = 0.8  # of the rest of a schedule; what the clock takes beyond that is too much
PAUSED_AT_A_RUNG = 6  # that keep their state, or as many as train at once, within --keep


class Entry(NamedTuple):
    record: TrialRecord
    scores: list[float]  # at the rungs that it has reached
    price: float  # its seconds a question, over the median trial's


def prices(records: Iterable[TrialRecord]) -> dict[int, float]:
    speeds = {record.number: record.progress.speed for record in records}
    usual = median([speed for speed in speeds.values() if speed] or [1])
    return {number: usual / (speed or usual) for number, speed in speeds.items()}


def handicap(price: float, best: float) -> float:
    """What a trial's price takes off its score, where trials score up to the `best`."""
    return DOUBLING * abs(best) * math.log2(price)


def can_finish(record: TrialRecord, seconds: float, epoch: int) -> bool:
    """If need be on a somewhat shorter schedule. An `epoch` has so many questions."""
    return NEAR_ENOUGH * record.progress.seconds_left(epoch) <= seconds


def most_paused(slots: int, keep: int | None) -> int:
    """At each rung."""
    most = max(PAUSED_AT_A_RUNG, slots)
    return min(most, keep or most)


class Bracket:
    """A search's trials, by the rungs that they have reached."""

    def __init__(self, records: list[TrialRecord], rungs: list[Rung]) -> None:
        price = prices(records)
        self.rungs = rungs
        self._entries = [Entry(r, scores_at(r.progress, rungs), price[r.number]) for r in records]

    def promotion(self) -> TrialRecord | None:
        """The best that waits at the highest rung which has earned a place. A rung earns one for
        every few arrivals, and a dear trial takes as many places as it is dear.
        """
        for level in reversed(range(len(self.rungs))):
            arrived = self._arrived(level)
            if waiting := self._waiting(level):
                usual = fmean(entry.price for entry in arrived)
                taken = sum(max(1, e.price / usual) for e in arrived if _went_on(e, level))
                if round(taken) < len(arrived) // self.rungs[level].reduction:
                    return waiting[0]
        return None

    def closing_promotion(self) -> TrialRecord | None:
        """Once no new trial will come, places are rounded up, so that one gets to the end."""
        for level, rung in enumerate(self.rungs):
            if any(e.record.status == "running" and len(e.scores) <= level for e in self._entries):
                break
            arrived, waiting = self._arrived(level), self._waiting(level)
            if waiting and sum(_went_on(e, level) for e in arrived) < len(arrived) / rung.reduction:
                return waiting[0]
        return None

    def standings(self) -> list[TrialRecord]:
        """The best first. The first rung ranks them all, and each later one reorders those that
        reached it among the places that they held.
        """
        order = [entry for entry in self._entries if entry.scores]
        for level in range(len(self.rungs)):
            better = iter(_ranked([entry for entry in order if len(entry.scores) > level], level))
            order = [next(better) if len(entry.scores) > level else entry for entry in order]
        return [entry.record for entry in order]

    def leader(self) -> TrialRecord | None:
        return next((record for record in self.standings() if record.status == "paused"), None)

    def last_call(self, left: float, epoch: int) -> TrialRecord | None:
        """A paused trial that must go to its end now, if it is to get there in the seconds `left`.

        Once a usual trial could only just do so, it is the best that still can. Before that, it is
        only a dear one that leads them all.
        """
        standings = self.standings()
        paused = [record for record in standings if record.status == "paused"]
        able = [r for r in paused if can_finish(r, left, epoch)]
        if left < LAST_CALL * self.usual_seconds(epoch):
            best = (able or paused)[:1]
        else:
            best = [r for r in able[:1] if r is standings[0] and len(standings) >= REDUCTION]
        return next((r for r in best if left < LAST_CALL * r.progress.seconds_left(epoch)), None)

    def usual_seconds(self, epoch: int) -> float:
        """Of a whole trial, going by the first, to whose speed the trials were fitted."""
        first = next((e.record.progress for e in self._entries if e.record.progress.speed), None)
        return first.model_copy(update={"questions": 0}).seconds_left(epoch) if first else 0

    def surplus(self, most: int) -> list[TrialRecord]:
        """Paused trials with so many better ones before them that their states can go."""
        levels = range(len(self.rungs))
        return [r for level in levels for r in self._waiting(level)[most:]]

    def _arrived(self, level: int) -> list[Entry]:
        """A trial that diverged on its way to the first rung has lost there."""
        return [
            entry
            for entry in self._entries
            if len(entry.scores) > level or (not level and entry.record.status == "diverged")
        ]

    def _waiting(self, level: int) -> list[TrialRecord]:
        paused = (entry for entry in self._entries if entry.record.status == "paused")
        here = [entry for entry in paused if len(entry.scores) == level + 1]
        return [entry.record for entry in _ranked(here, level)]


def _ranked(entries: list[Entry], level: int) -> list[Entry]:
    """The best first, for their price."""
    best = max((entry.scores[level] for entry in entries), default=0)
    return sorted(entries, key=lambda entry: handicap(entry.price, best) - entry.scores[level])


def _went_on(entry: Entry, level: int) -> bool:
    """One that diverged before the next rung gives its place back."""
    idle = entry.record.status in ("paused", "stopped", "diverged")
    return len(entry.scores) > level + 1 or not idle
