"""What each reading of a question gives: figures, or the reason why not."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from cbsqa.answers import reasons
from cbsqa.answers.answer import Status
from cbsqa.answers.omissions import changes, omission
from cbsqa.errors import NotFoundError, SourceUnavailableError
from cbsqa.execution.executor import Executor
from cbsqa.execution.refusals import ChoiceNeededError, NoFigureError, RefusalError, UnsoundError
from cbsqa.execution.result import Result
from cbsqa.models.reading import Reading
from cbsqa.sexpr.tree import Expression, Operation, values_of
from cbsqa.text import Bilingual

_NAMESAKES_TRIED = 3


class Refused(NamedTuple):
    status: Status
    reason: Bilingual
    instead: Sequence[Expression] = ()
    elsewhere: bool = False
    """Whether another table may still have the figure."""
    empty: bool = False
    """The reading was run, and has no figure."""


class Outcomes:
    """Runs a reading when its outcome is first asked for."""

    def __init__(self, executor: Executor, today: date) -> None:
        self._executor, self._today = executor, today
        self._known: dict[Reading, Result | Refused] = {}

    def settled(self, reading: Reading) -> Expression:
        """The reading's expression, resolved if it has been run."""
        outcome = self._known.get(reading)
        return outcome.expression if isinstance(outcome, Result) else reading.expression

    def __getitem__(self, reading: Reading) -> Result | Refused:
        if reading not in self._known:
            refused = self._gap(reading) or self._omission(reading)
            self._known[reading] = refused or self._place_by_name(reading) or self._run(reading, reading.expression)
        return self._known[reading]

    def if_available(self, reading: Reading) -> Result | None:
        """For a reading that the answer can do without."""
        with suppress(SourceUnavailableError):
            if isinstance(outcome := self[reading], Result):
                return outcome
        return None

    def _omission(self, reading: Reading) -> Refused | None:
        if not (found := omission(reading)):
            return None
        instead = found.instead
        # Only the cells tell which period is the latest, and which regions have a figure.
        if found.since and isinstance(result := self._run(reading, reading.expression), Result):
            instead = changes(result, found.since)
        return Refused("clarify", found.reason, instead)

    def _run(self, reading: Reading, expression: Expression) -> Result | Refused:
        try:
            return self._executor.run(expression, self._today)
        except NoFigureError as error:
            return Refused("no_answer", error.reason, elsewhere=True, empty=True)
        except NotFoundError:
            return Refused("no_answer", reasons.withdrawn(reading.draft.sides[0].table), elsewhere=True)
        except UnsoundError as error:
            return Refused("no_answer", error.reason, [expression.operand] if isinstance(expression, Operation) else [])
        except RefusalError as error:
            return Refused("clarify", error.reason)

    def _gap(self, reading: Reading) -> Refused | None:
        if not reading.gaps:
            return None
        gap = reading.gaps[0]
        table = reading.draft.sides[gap.side].table
        partly = any(
            pick.slot == "period" and pick.choice.value.codes and pick.choice.value.lacking
            for pick in reading.draft.picks
        )
        reason = reasons.gap_reason(reading.gaps, table)
        if len(reading.gaps) == 1 and gap.kind == "period" and partly:
            reason = reasons.partly_covered([gap.words], table)
        elif len(reading.gaps) == 1 and gap.kind == "place" and _is_around_level(reading, gap.words):
            reason = reasons.ungrouped(gap.words, table)
        if gap.kind == "period" and table.of_kind("time"):
            with suppress(ChoiceNeededError, NotFoundError):
                selection = self._executor.selections(reading.expression, self._today)[gap.side]
                reason = reasons.joined(reason, self._executor.periods_with_figures(selection))
        status: Status = "clarify" if partly or gap.kind in ("condition", "date", "few regions") else "no_answer"
        return Refused(status, reason, elsewhere=True)

    def _place_by_name(self, reading: Reading) -> Result | Refused | None:
        """Between two places of one name and level, only the figures may decide: one may have been abolished."""
        for pick, dimension, others in reading.namesakes:
            level = dimension.levels[pick.choice.value]
            if peers := [member for member in others if dimension.levels[member.code] == level]:
                members = [dimension.by_code[pick.choice.value], *peers]
                readings = {member: reading.with_member(pick, member.code) for member in members}
                # Many neighbourhoods share a name; only a few are worth a request each.
                outcomes = (
                    [self._run(reading, own) for own in readings.values()] if len(members) <= _NAMESAKES_TRIED else []
                )
                results = [outcome for outcome in outcomes if isinstance(outcome, Result) and not outcome.missing]
                if outcomes and len(results) <= 1 and len(values_of(reading.expression)) == 1:
                    return next(iter(results), outcomes[0])
                return Refused("clarify", reasons.namesakes([m.title for m in members]), list(readings.values()))
        return None


def _is_around_level(reading: Reading, place: str) -> bool:
    """Whether the table has the place, and the reading a whole level instead: 'gemeenten in Limburg'."""
    question = reading.grammar.question
    levels = (pick for pick in reading.draft.picks if pick.choice.kind == "level")
    dimensions = [reading.draft.sides[pick.side].table.dimensions[pick.dimension] for pick in levels]
    return any(span.members(own) for span in question.places if question.quote(span) == place for own in dimensions)
