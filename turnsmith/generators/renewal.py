"""Makes a task's rows, given those that the dataset already has: keep, continue or redo each."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from turnsmith.errors import EnvironmentFault, ProviderFault
from turnsmith.generators.episode import opening
from turnsmith.generators.estimates import expected_calls
from turnsmith.generators.workshop import Workshop
from turnsmith.models import Tab
from turnsmith.models.journal import Journal
from turnsmith.schemas.base import digest
from turnsmith.schemas.tasks import Task
from turnsmith.schemas.trajectories import PLANNER, Ending, Trajectory
from turnsmith.validators.integrity import same_results
from turnsmith.validators.transcript import replay
from turnsmith.validators.verdicts import judged

Cause = Literal["new", "task", "settings", "wording", "results", "unfinished", "retry"]
"""Why a row is to be made. The first four start afresh, and the next two continue the old row."""

UNFINISHED = (Ending.PROVIDER_ERROR, Ending.ENVIRONMENT_ERROR)


@dataclass(frozen=True)
class Outcome:
    cause: Cause | None
    old: Trajectory | None = None
    """The dataset's row, as it was."""
    still: Trajectory | None = None
    """The same with today's verdict, if it replays."""
    made: Trajectory | None = None

    @property
    def pending(self) -> bool:
        return self.made is not None and self.made.ending is Ending.BUDGET

    @property
    def row(self) -> Trajectory | None:
        """An old row that is still true stands until its successor is paid for."""
        return self.still if self.pending or self.made is None else self.made

    @property
    def fate(self) -> tuple[str, str]:
        """The count of `Changes` that the row goes to, and the reason."""
        if self.cause is None:
            same = self.old and self.still and self.old.verdict == self.still.verdict
            return "kept", "same" if same else "verdict"
        if self.cause == "unfinished" and self._got_nowhere():
            return "kept", "stuck"
        return "pending" if self.pending else "redone" if self.old else "added", self.cause

    def _got_nowhere(self) -> bool:
        old, made = self.old, self.made
        return bool(old and made and (old.messages, old.ending) == (made.messages, made.ending))


@dataclass
class Renewal:
    workshop: Workshop
    standing: frozenset[str] = frozenset()
    """Hashes of other settings whose rows are as good as those of today's."""
    retry_failed: bool = False

    async def renew(
        self, task: Task, rows: Mapping[int, Trajectory], journal: Journal, *, buying: bool = True
    ) -> list[Outcome]:
        """An outcome for each rollout. `rows` has the old ones by rollout."""
        workshop, rollouts = self.workshop, range(self.workshop.recipe.rollouts)
        outcomes = [await self._assess(task, rows.get(rollout)) for rollout in rollouts]
        if not (wanted := [rollout for rollout in rollouts if outcomes[rollout].cause]):
            return outcomes
        due = workshop.cast.due(expected_calls(task, workshop.cast) * len(wanted))

        def tab(part: str | int, attempt: int = 0) -> Tab:
            return Tab(workshop.tab(task, part, attempt).owner, journal, buying, due)

        writing, fault = tab("writer"), None
        try:
            worded = self._as_worded(task, rows)
            if worded and wanted[0] == 0:  # only so that the first row still counts the writer
                with suppress(ProviderFault), writing.shut():
                    await workshop.phrase(task, writing)
            task = worded or await workshop.phrase(task, writing)
        except ProviderFault as error:
            fault = error

        async def make(rollout: int) -> None:
            cause, old = outcomes[rollout].cause, outcomes[rollout].old
            continues = old is not None and cause in ("results", "unfinished")
            attempt = (
                old.attempt + (cause == "retry") if old and (continues or cause == "retry") else 0
            )
            earlier = old.messages if old and continues and self._is_current(old) else ()
            if fault:
                made = workshop.failed(task, rollout, fault)
            else:
                made = await workshop.simulate(task, rollout, tab(rollout, attempt), earlier)
            usage = made.usage + writing.usage if rollout == wanted[0] else made.usage
            made = await workshop.verify(made.but(attempt=attempt, usage=usage))
            outcomes[rollout] = replace(outcomes[rollout], made=made)

        await (asyncio.gather(*map(make, wanted)) if wanted[1:] else make(wanted[0]))
        return outcomes

    async def _assess(self, task: Task, old: Trajectory | None) -> Outcome:
        """Replay decides what is still true."""
        if old is None:
            return Outcome("new")
        task = _with_words(task, old.task)
        planner = old.agent == self.workshop.recipe.models.name("agent") == PLANNER
        if _script(task, planner) != _script(old.task, planner):
            return Outcome("task", old)
        still = await self._replayed(old.but(task=task))
        cause: Cause | None = None
        if self.retry_failed and still and still.verdict and not still.verdict.accepted:
            cause = "retry"
        elif not (self.retry_failed or self._stands(old)):
            cause = "settings"
        elif self.workshop.recipe.update.new_wording == "redo" and self._reworded(old, task):
            cause = "wording"
        elif still is None:
            cause = "results"
        elif old.ending in UNFINISHED and self._is_current(old):
            cause = "unfinished"
        return Outcome(cause, old, still)

    async def _replayed(self, old: Trajectory) -> Trajectory | None:
        """The row with today's verdict, unless a result differs."""
        if old.task.fault and old.messages:  # such a task holds nothing to judge them by
            return None
        try:
            transcript = await replay(self.workshop.stage, old.task, old.messages)
        except EnvironmentFault:
            return None
        if not same_results(transcript):
            return judged(old, transcript)
        # A row whose results never did repeat would be bought again on every run.
        return old if old.verdict and old.verdict.reason == "results" else None

    def _is_current(self, old: Trajectory) -> bool:
        return old.settings == self.workshop.cast.settings

    def _stands(self, old: Trajectory) -> bool:
        return self._is_current(old) or digest(old.settings) in self.standing

    def _reworded(self, old: Trajectory, task: Task) -> bool:
        """Whether the agent saw another system message, or a tool described otherwise."""
        system = opening(self.workshop.stage, self.workshop.prompts, task)[0].content
        policy = bool(old.messages) and old.messages[0].content != system
        return policy or _redescribed(old.tools, self.workshop.tools_text(task))

    def _as_worded(self, task: Task, rows: Mapping[int, Trajectory]) -> Task | None:
        """The task in the words that an old row has, if today's writer need not be asked."""
        for old in rows.values() if task.intent else ():
            writers = [
                json.loads(s).get("writer") for s in (old.settings, self.workshop.cast.settings)
            ]
            if old.messages and (
                self.retry_failed or self._stands(old) or writers[0] == writers[1]
            ):
                return _with_words(task, old.task)
        return None


def _with_words(task: Task, worded: Task) -> Task:
    if not (task.intent and worded.intent) or worded.writer == PLANNER:
        return task
    pairs = zip(task.turns, worded.turns, strict=True)  # its id is a hash of its turns
    return task.but(turns=tuple(a.but(user=b.user) for a, b in pairs), writer=worded.writer)


def _script(task: Task, planner: bool) -> list[object]:
    """What an episode follows. The rest of a task only bears on the verdict."""
    script: list[object] = [task.state, task.date, task.seed]
    script += [(turn.user, turn.reply, turn.events, turn.tools) for turn in task.turns]
    if planner:
        script += [[(c.name, c.arguments) for c in turn.calls] for turn in task.turns]
        script += [turn.answer for turn in task.turns if turn.answer]
    return script


@lru_cache(maxsize=16)
def _redescribed(then: str, now: str) -> bool:
    """A tool that has come or gone does not count."""
    old, new = ({t["function"]["name"]: t for t in json.loads(text)} for text in (then, now))
    return any(old[name] != new[name] for name in old.keys() & new.keys())
