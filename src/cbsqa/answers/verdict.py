"""Decides from a question's readings between an answer, a question back and no answer."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from cbsqa.answers import reasons
from cbsqa.answers.answer import Alternative, Answer, Justification, Match, Status
from cbsqa.answers.compose import assumption, compose, table_reference
from cbsqa.answers.wording import describe, member_text
from cbsqa.errors import ExpressionError, NotFoundError
from cbsqa.execution.executor import Executor
from cbsqa.execution.refusals import ChoiceNeededError, NoFigureError, RefusalError, UnsoundError
from cbsqa.execution.result import Result
from cbsqa.execution.selection import Selection
from cbsqa.models.gaps import unexplained_words
from cbsqa.models.reading import Reading
from cbsqa.sexpr.tree import Expression, Operation, Value, values_of, with_values
from cbsqa.sources.tables import Member
from cbsqa.text import Bilingual, Language

ANSWER_FROM = 0.5
"""The confidence from which a figure is stated."""
CLARIFY_FROM = 0.12
FITS_FROM = 0.5
MAX_ALTERNATIVES = 4
_TRIED = 3


class _Refused(NamedTuple):
    status: Status
    reason: Bilingual
    instead: Sequence[Expression] = ()
    elsewhere: bool = False
    """Whether another table may still have the figure."""


def _written_out(selection: Selection) -> Value:
    """With rules and defaults as member codes. Only the cells tell the latest period, so that stays open."""
    value = selection.expression
    return replace(value, dims=tuple(dim for dim in value.dims if dim.codes))


def alternative(
    executor: Executor, expression: Expression, confidence: float, language: Language, today: date
) -> Alternative:
    try:
        selections = executor.selections(expression, today)
        text = describe(expression, selections, language)
        expression = with_values(expression, tuple(map(_written_out, selections)))
    except ChoiceNeededError as error:
        text = error.table.info.title
    return Alternative(
        str(expression), f"{text} [{', '.join(v.table for v in values_of(expression))}]", round(confidence, 3)
    )


class Verdict:
    def __init__(self, readings: Sequence[Reading], executor: Executor, official: bool) -> None:
        self._readings, self._executor, self._official = readings, executor, official
        self._question = readings[0].grammar.question
        self._language, self._today = self._question.language, self._question.today
        self._outcomes: dict[Reading, Result | _Refused] = {}

    def answer(self) -> Answer:
        best = self._readings[0]
        left_out = unexplained_words(best.grammar, best.draft)
        if best.fit < FITS_FROM and not all(any(word in gap.words for gap in best.gaps) for word in left_out):
            # The words that the reading leaves out matter more than whether its cell exists.
            return self._without_figure(best, self._doubt(best, min(best.fit, best.confidence)))
        outcome, confidence = self._outcome(best), best.confidence
        if isinstance(outcome, _Refused):
            stand_in = next(self._stand_ins(best), None) if outcome.elsewhere else None
            if stand_in is None:
                if confidence < ANSWER_FROM and not best.gaps:
                    outcome = outcome._replace(reason=reasons.joined(reasons.CLOSEST_ONLY, outcome.reason))
                return self._without_figure(best, outcome)
            # What spoke for the empty cell now speaks for the table that has one.
            confidence = stand_in.confidence + confidence * stand_in.fit**2
            self._readings = [stand_in, *(other for other in self._readings if other not in (best, stand_in))]
            best = stand_in
        if confidence < ANSWER_FROM or not self._in_own_language(best):
            agreeing = self._agreeing(best, confidence)
            confidence += sum(other.confidence for other in agreeing)
            best = next(filter(self._in_own_language, [best, *agreeing]), best)
        if (confidence := min(confidence, best.fit)) < ANSWER_FROM:
            return self._without_figure(best, self._doubt(best, confidence))
        return self._with_figure(best, confidence)

    def _in_own_language(self, reading: Reading) -> bool:
        return all(side.table.info.language == self._language for side in reading.draft.sides)

    def _doubt(self, best: Reading, confidence: float) -> _Refused:
        if best.fit < FITS_FROM and confidence < CLARIFY_FROM:
            return _Refused("no_answer", reasons.NOTHING_FOUND)
        if not best.guesses or best.fit < FITS_FROM:
            return _Refused("clarify", reasons.SEVERAL_READINGS)
        pick, dimension = best.guesses[0]
        codes = dict.fromkeys([pick.choice.value, *list(dimension.by_code)[:MAX_ALTERNATIVES]])
        choices = [best.with_member(pick, code) for code in codes]
        title = dimension.title
        return _Refused(
            "clarify", Bilingual(f"Welke keuze bedoel je voor ‘{title}’?", f"Which do you mean for ‘{title}’?"), choices
        )

    def _stand_ins(self, empty: Reading) -> Iterator[Reading]:
        """The same question in another table, with another guess, or with a dropped condition restored.

        Any other cell of the table would be a swap.
        """
        tables = {side.table for side in empty.draft.sides}
        dropped = bool(empty.gaps) and all(gap.kind == "condition" for gap in empty.gaps)
        others = [
            other
            for other in self._readings
            if tables.isdisjoint(side.table for side in other.draft.sides)
            or other.differs_by_guess(empty)
            or (dropped and not other.gaps)
        ]
        for other in others[:_TRIED]:
            if other.fit >= max(FITS_FROM, empty.fit - 0.1) and isinstance(self._outcome(other), Result):
                yield other

    def _agreeing(self, best: Reading, confidence: float) -> list[Reading]:
        """CBS publishes many figures in several tables: readings that give the same figure support each other."""

        def figures(reading: Reading) -> list[float | str | None]:
            outcome = self._outcome(reading)
            return [figure.value for figure in outcome.figures] if isinstance(outcome, Result) else []

        def winners(reading: Reading) -> set[tuple[Member, ...]]:
            """The count and the rate may differ, and still agree on which month was highest."""
            outcome, operate = self._outcome(reading), reading.draft.operate
            asks_which = re.search(r"\b(welke?|which|wanneer|when)\b", self._question.plain)
            if not (asks_which and operate and operate.operator in ("MIN", "MAX") and isinstance(outcome, Result)):
                return set()
            return {cell.members for figure in outcome.figures for cell in figure.cells}

        rivals = [other for other in self._readings[: _TRIED + 1] if other is not best and other.fit >= FITS_FROM]
        # Each costs a request, so only those that could change the outcome are tried.
        if confidence >= ANSWER_FROM:
            rivals = list(filter(self._in_own_language, rivals))[:1]
        else:
            rivals = [other for other in rivals if other.confidence > 0.05]
        if confidence + sum(other.confidence for other in rivals) < ANSWER_FROM or not any(figures(best)):
            return []
        return [other for other in rivals if figures(other) == figures(best) or winners(other) & winners(best)]

    def _outcome(self, reading: Reading) -> Result | _Refused:
        if reading not in self._outcomes:
            self._outcomes[reading] = (
                self._gap(reading) or self._place_by_name(reading) or self._run(reading, reading.expression)
            )
        return self._outcomes[reading]

    def _run(self, reading: Reading, expression: Expression) -> Result | _Refused:
        try:
            return self._executor.run(expression, self._today)
        except NoFigureError as error:
            return _Refused("no_answer", error.reason, elsewhere=True)
        except NotFoundError:
            return _Refused("no_answer", reasons.withdrawn(reading.draft.sides[0].table), elsewhere=True)
        except UnsoundError as error:
            return _Refused(
                "no_answer", error.reason, [expression.operand] if isinstance(expression, Operation) else []
            )
        except RefusalError as error:
            return _Refused("clarify", error.reason)
        except ExpressionError:
            if not isinstance(expression, Operation):
                raise
            return _Refused("clarify", reasons.SEVERAL_READINGS, [expression.operand])

    def _gap(self, reading: Reading) -> _Refused | None:
        if not reading.gaps:
            return None
        gap = reading.gaps[0]
        table = reading.draft.sides[gap.side].table
        reason = reasons.gap_reason(reading.gaps, table)
        if gap.kind == "period" and table.of_kind("time"):
            with suppress(ChoiceNeededError, NotFoundError):
                selection = self._executor.selections(reading.expression, self._today)[gap.side]
                reason = reasons.joined(reason, self._executor.periods_with_figures(selection))
        partly = any(
            pick.slot == "period" and pick.choice.value.codes and pick.choice.value.lacking
            for pick in reading.draft.picks
        )
        status: Status = "clarify" if partly or gap.kind in ("condition", "date", "few regions") else "no_answer"
        return _Refused(status, reason, elsewhere=True)

    def _place_by_name(self, reading: Reading) -> Result | _Refused | None:
        """Between two places of one name and level, only the figures may decide: one may have been abolished."""
        for pick, dimension, others in reading.namesakes:
            level = dimension.levels[pick.choice.value]
            if peers := [member for member in others if dimension.levels[member.code] == level]:
                members = [dimension.by_code[pick.choice.value], *peers]
                readings = {member: reading.with_member(pick, member.code) for member in members}
                # Many neighbourhoods share a name; only a few are worth a request each.
                outcomes = [self._run(reading, own) for own in readings.values()] if len(members) <= _TRIED else []
                results = [outcome for outcome in outcomes if isinstance(outcome, Result) and not outcome.missing]
                if outcomes and len(results) <= 1 and len(values_of(reading.expression)) == 1:
                    return next(iter(results), outcomes[0])
                return _Refused("clarify", reasons.namesakes([m.title for m in members]), list(readings.values()))
        return None

    def _alternatives(self, expressions: Sequence[tuple[Expression, float]]) -> list[Alternative]:
        first: dict[Expression, float] = {}
        for expression, confidence in expressions:
            first.setdefault(expression, confidence)
        return [
            alternative(self._executor, expression, confidence, self._language, self._today)
            for expression, confidence in list(first.items())[:MAX_ALTERNATIVES]
        ]

    def _without_figure(self, best: Reading, refused: _Refused) -> Answer:
        reason = refused.reason
        if reason in (reasons.NOTHING_FOUND, reasons.SEVERAL_READINGS):
            words = [
                *(gap.words for gap in best.gaps if gap.kind not in ("scope", "few regions")),
                *unexplained_words(best.grammar, best.draft),
            ]
            reason = reasons.joined(reason, reasons.not_covered(list(dict.fromkeys(words)), best.draft.sides[0].table))
        instead = [(expression, best.confidence / len(refused.instead)) for expression in refused.instead]
        others = [
            (self._settled(other), other.confidence)
            for other in self._readings
            if (other is not best or not instead) and (other is best or other.confidence >= best.confidence / 20)
        ]
        tables = dict.fromkeys(side.table.info for reading in self._readings[:_TRIED] for side in reading.draft.sides)
        return Answer(
            status=refused.status,
            language=self._language,
            text=reason.say(self._language),
            reason=reason.say(self._language),
            confidence=round(best.confidence, 3),
            alternatives=self._alternatives([*instead, *others]),
            justification=Justification(tables=[table_reference(info, self._official) for info in tables]),
        )

    def _settled(self, reading: Reading) -> Expression:
        outcome = self._outcomes.get(reading)
        return outcome.expression if isinstance(outcome, Result) else reading.expression

    def _with_figure(self, best: Reading, confidence: float) -> Answer:
        result = self._outcome(best)
        assert isinstance(result, Result)
        answer = compose(result, self._language, self._official)
        answer.confidence = round(confidence, 3)
        answer.justification.matches = list(self._matches(best, result))
        assumptions, others = answer.justification.assumptions, []
        for pick, dimension in best.guesses:
            why = Bilingual("afgeleid uit de vraag", "inferred from the question")
            assumptions.append(assumption(result.selections[pick.side], dimension.code, self._language, why))
        for pick, dimension, members in best.namesakes:
            chosen = result.selections[pick.side].members[dimension.code]
            rivals = [m for m in (dimension.by_code[pick.choice.value], *members) if m.code not in chosen]
            if rivals and len(chosen) == 1:
                rival = member_text(dimension, rivals[0], self._language)
                why = Bilingual(f"niet {rival}", f"not {rival}")
                assumptions.append(assumption(result.selections[pick.side], dimension.code, self._language, why))
                others.append((best.with_member(pick, rivals[0].code), (1 - confidence) / 2))
        others += [
            (other.expression, other.confidence)
            for other in self._readings
            if other is not best and other.confidence >= 0.01
        ]
        answer.alternatives = self._alternatives(others)
        return answer

    def _matches(self, reading: Reading, result: Result) -> Iterator[Match]:
        for words, pick in reading.matched_words():
            selection = result.selections[pick.side]
            table = selection.table
            if pick.choice.kind == "table":
                yield Match(words, "table", table.info.id, table.info.title)
            elif pick.choice.kind == "measure":
                yield Match(words, "measure", pick.choice.value, table.measure[pick.choice.value].full_title)
            elif (dimension := table.dimensions[pick.dimension]).code not in selection.assumed:
                codes = selection.members[dimension.code]
                codes = (pick.choice.value,) if pick.choice.value in codes else codes
                ends = dict.fromkeys((codes[0], codes[-1]))
                yield Match(
                    words, "member", " … ".join(ends), " … ".join(dimension.by_code[code].title for code in ends)
                )
