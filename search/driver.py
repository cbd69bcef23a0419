"""One start of a run: plan or reopen it, search, then confirm or train finalists."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from qa_models.cli.command import say
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from search.ablation.design import fresh_seeds, one_factor_changes, winner_of
from search.clock import Clock
from search.costs import EXPLORATION_SHARE, SEARCH_SHARE, Cost, Workload, search_budget
from search.display import live_view
from search.finals import finalists
from search.halving import Halving
from search.interrupt import Interrupt, Reason
from search.limits import DEFAULT_KEEP, Limits
from search.lineup import InOrder, InTurn, Job, Lineup
from search.mirror import Mirror
from search.plan import PLAN, Confirmation, Plan, Request
from search.planning import Starts, largest_needs, with_encoders
from search.proposals import Proposer
from search.pruning import sweep
from search.publishing import Publisher
from search.records import Purpose, Run
from search.resources import Compute
from search.rungs import dev_sample, rungs_for
from search.spaces.axes import Options
from search.spaces.searched import Space
from search.supervisor import Supervisor
from search.worker import STEP_SECONDS, Assignment, TrialWorker, cost_of
from search.workspace import Source

REPORTS_A_SECOND = 20  # from all trials together; on a large cluster, each reports less often
_LIBRARIES = ("numpy", "optuna", "ray", "spacy", "torch", "transformers")


def search(
    folder: Path,
    mirror: Mirror,
    request: Request,
    starts: Starts,
    corpus: Corpus,
    limits: Limits,
    compute: Compute,
) -> tuple[Run, Reason | None]:
    """The run, and why it ended early if it did.

    The caller holds the run, and has checked that `request` continues it.
    """
    run = Run(folder, mirror) if (folder / PLAN).exists() else None
    compute.reserve(largest_needs(request, corpus).memory)
    source = Source(run=mirror.store or folder.absolute(), fingerprint=corpus.manifest.fingerprint)
    started = time.time()
    with compute.running() as scratch:
        if mirror.store:
            corpus.kept_in(folder)
            mirror.share_corpus()
        origin = time.time() if compute.waits else started
        clock = Clock(limits.seconds, origin - (run.plan.seconds if run else 0))
        if run is None:
            timed = source if mirror.store else corpus.folder.absolute()
            measure = partial(_measure, compute, timed, mirror)
            if limits.choose_encoders:
                request, starts = with_encoders(request, starts, corpus, limits, measure)
                compute.reserve(largest_needs(request, corpus).memory)
            slots = compute.allocation.slots
            _plan(request, corpus, limits, slots, lambda c: measure(c, starts)).write(folder / PLAN)
            run = Run(folder, mirror)
        if not run.trials:
            _add_starts(run)
        for name, weights in starts.items():
            mirror.share_start(weights if mirror.store else weights.kept_in(folder))
            say(weights.record.describe(name))
        # Before anything is written, as a lower --keep may be what makes room.
        run.amend(
            keep=limits.keep or run.plan.keep,
            origin=request.origin or run.plan.origin,
            settings=request.settings,
        )
        sweep(run)
        run.mark_interrupted()
        mirror.sync()
        where = mirror.shown(folder)
        say(f"Searching in {where}: trials of {run.plan.epochs:g} epochs, {compute.allocation}.")
        publisher = Publisher(run, clock)
        start = _Start(
            run, corpus.kept_in(folder), source, compute, publisher, Interrupt(), scratch
        )
        try:
            with start.interrupt.catching_signals():
                start.work(limits, clock)
        finally:
            run.mark_interrupted()
            publisher.publish_last()
    return run, start.interrupt.reason


def _add_starts(run: Run) -> None:
    """A trial with no budget for each start that already answers, which the others must beat."""
    for name, start in run.plan.starts.items():
        if start.has_head:
            changes = {"start_from": name, "dropped_layers": 0}
            options: Options = {"start_from": name} if "start_from" in run.space.columns else {}
            run.add("start", options, run.space.base.changed(changes), budget=0)


def _measure(
    compute: Compute, source: Source | Path, mirror: Mirror, configs: list[Config], starts: Starts
) -> list[Cost]:
    """Where trials will run, and with what they will have."""
    allocation, jobs = compute.allocation, []
    task = ray.remote(**allocation.request, max_calls=1)(cost_of)
    for config in configs:
        if start := starts.get(config.start_from or ""):
            mirror.share_start(start)
        jobs.append(task.remote(config, source, start, allocation.cpus))
    return ray.get(jobs)


def _plan(
    request: Request,
    corpus: Corpus,
    limits: Limits,
    slots: int,
    measure: Callable[[list[Config]], list[Cost]],
) -> Plan:
    epochs, seconds = search_budget(request, limits)
    if seconds:
        screened = bool(request.definition.finalists)
        work = Workload.measured(request.space_at(epochs), limits, measure, screened=screened)
        speed = len(corpus.train) / work.search[0].epoch
        say(f"The first trial will train on {speed:,.0f} questions a second here.")
        epochs = work.longest_epochs(epochs, seconds, slots)
    return Plan(
        **dict(request),
        epochs=epochs,
        fingerprint=corpus.manifest.fingerprint,
        demo=corpus.manifest.demo,
        versions={name: version(name) for name in _LIBRARIES},
        notes=corpus.manifest.notes,
        keep=DEFAULT_KEEP,
    )


@dataclass(frozen=True)
class _Start:
    run: Run
    corpus: Corpus
    source: Source
    compute: Compute
    publisher: Publisher
    interrupt: Interrupt
    scratch: Path

    def work(self, limits: Limits, clock: Clock) -> None:
        space, begun = self.run.space, self.run.plan.confirmation
        if not isinstance(space, Space):
            jobs = [(cell, space.config(cell)) for cell in space.cells(limits.seeds)]
            self._go_through(jobs, self._lineup("search", limits.trials, clock), clock)
            return
        if self.run.plan.definition.finalists:
            self._explore(space, limits, clock)
            self._finals(space, clock)
            return
        # More time goes to a study that has begun, as more search could change its subject.
        extended = begun and limits.trials_given and (limits.trials or 0) > begun.trials
        if not (limits.confirm and begun) or extended:
            ours = clock.shortened(SEARCH_SHARE) if limits.confirm else clock
            lineup = self._lineup("search", limits.trials, ours)
            self._tune(lineup, Proposer(lineup, space), ours, rungs_for(space, self._budget))
        if limits.confirm and not self.interrupt.reason:
            self._confirm(space, limits, clock)

    def _explore(self, space: Space, limits: Limits, clock: Clock) -> None:
        """No trial starts that would lie mostly past its share of the time. Those under way end."""

        def enough() -> bool:
            begun = [*self.run.starts, *self.run.searched]
            quickest = min((r.progress.seconds for r in begun if r.settled), default=0)
            return (
                clock.limit is not None
                and clock.seconds + quickest / 2 > EXPLORATION_SHARE * clock.limit
                and len(begun) >= max(self.compute.slots(), 1 + len(self.run.starts))
                and any(record.progress.best for record in begun)
            )

        lineup = self._lineup("search", limits.trials, clock)
        self._tune(lineup, Proposer(lineup, space, enough), clock, rungs_for(space, self._budget))

    def _finals(self, space: Space, clock: Clock) -> None:
        if self.interrupt.reason:
            return
        say("Training finalists.")
        cells = finalists(self.run, clock, len(self.corpus.train))
        most = None if clock.limit else self.run.plan.definition.finalists
        lineup = self._lineup("final", most, clock)
        self._tune(lineup, InTurn(lineup, ((c, space.config(c)) for c in cells)), clock, rungs=[])

    def _confirm(self, space: Space, limits: Limits, clock: Clock) -> None:
        run = self.run
        if (winner := winner_of(run)) is None:
            return
        trials = max(limits.trials or 0, len(run.searched))
        confirmation = Confirmation(winner=winner.number, seeds=limits.confirm, trials=trials)
        run.replan(confirmation=confirmation)
        changes = [cell for _, cell in one_factor_changes(space, winner.options)]
        jobs = [
            (cell, space.config(cell | {"seed": seed}))
            for seed in fresh_seeds(run, confirmation)  # so a study cut short has whole seeds
            for cell in (winner.options, *changes)
        ]
        say(f"Confirming trial {winner.number} and {len(changes)} changes: {len(jobs)} trials.")
        self._go_through(jobs, self._lineup("confirm", None, clock), clock)

    def _go_through(self, jobs: list[Job], lineup: Lineup, clock: Clock) -> None:
        self._tune(lineup, InOrder(lineup, jobs), clock, rungs=[])

    @property
    def _budget(self) -> int:
        return self.run.space.base.budget(len(self.corpus.train))

    def _lineup(self, purpose: Purpose, most_trials: int | None, clock: Clock) -> Lineup:
        def empty_handed() -> bool:
            """A short search needs only a score, to choose finalists by."""
            if purpose == "search" and self.run.plan.definition.finalists:
                return not any(record.progress.best for record in self.run.searched)
            return not self.run.has_trained

        def late() -> bool:
            alike = (r.progress for r in self.run.trials.values() if r.purpose == purpose)
            known = (progress.evaluation_seconds for progress in alike if progress.has_checkpoint)
            return not clock.has_time_for_a_trial(min(known, default=0))

        return Lineup(
            self.run,
            purpose,
            len(self.corpus.train),
            most_trials,
            may_start=lambda: not self.interrupt.reason,
            slots=self.compute.slots,
            late=late,
            empty_handed=empty_handed,
        )

    def _tune(self, lineup: Lineup, searcher: Searcher, clock: Clock, rungs: list[int]) -> None:
        run, allocation = self.run, self.compute.allocation
        assignment = Assignment(
            source=self.source,
            starts=run.plan.starts,
            rungs=rungs,
            sample=dev_sample(run.space.base, self._budget, len(self.corpus.dev)),
            screened=lineup.purpose == "search" and run.plan.definition.finalists > 0,
            threads=allocation.cpus,
            deadline=clock.deadline,
            step_seconds=max(STEP_SECONDS, self.compute.slots() / REPORTS_A_SECOND),
        )
        self.interrupt.overdue = False
        os.environ.update(
            RAY_AIR_NEW_OUTPUT="0",  # the new output prints a banner even at verbose=0
            TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
            TUNE_DISABLE_SIGINT_HANDLER="1",
            TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
            TUNE_GLOBAL_CHECKPOINT_S=str(10**9),  # a snapshot of every trial, which we never read
            TUNE_MAX_PENDING_TRIALS_PG=str(10**6),  # the lineup follows the cluster's size
        )
        with live_view(run) as show:
            # Not Tuner, which pickles its arguments for a restore that we never ask for.
            tune.run(
                TrialWorker,
                config={"assignment": assignment.model_dump_json()},
                resources_per_trial=tune.PlacementGroupFactory([allocation.bundle]),
                search_alg=searcher,
                scheduler=Halving(rungs, self._budget, run.searched) if rungs else FIFOScheduler(),
                num_samples=-1,
                reuse_actors=True,
                stop=self.interrupt,
                callbacks=[
                    Supervisor(
                        lineup,
                        self.interrupt,
                        self.publisher,
                        show,
                        clock.deadline,
                        sure_of_workers=not self.compute.waits,
                    )
                ],
                raise_on_failed_trial=False,
                storage_path=str(self.scratch / "tune"),
                verbose=0,
            )
        run.mark_interrupted()
