"""Which models an ablation study trains."""

from collections.abc import Hashable

from search.plan import Confirmation
from search.records import Run, TrialRecord, best_first
from search.spaces.axes import Options
from search.spaces.searched import Space


def winner_of(run: Run) -> TrialRecord | None:
    """The best trial that finished its schedule or, if none did, the best sound one."""
    sound = best_first(r for r in run.searched if r.progress.best and r.status != "diverged")
    return next((r for r in sound if r.status == "completed"), sound[0] if sound else None)


def one_factor_changes(space: Space, winner: Options) -> list[tuple[str, Options]]:
    """Each option with a cell that differs from the winner in it, and in what hangs on it."""
    changes: dict[Hashable, tuple[str, Options]] = {}
    for name in (name for name in space.columns if name in winner):
        for value in space.axes[name].landmarks(space.usual(name)):
            cell = space.completed(winner | {name: value})
            if space.makes_sense(cell):
                changes.setdefault(space.essence(cell), (name, cell))
    changes.pop(space.essence(winner), None)
    return list(changes.values())


def fresh_seeds(run: Run, confirmation: Confirmation) -> list[int]:
    """Not the search's own, on which the winner was picked, partly for its luck."""
    return [(run.plan.seed + more) % 2**32 for more in range(1, confirmation.seeds + 1)]
