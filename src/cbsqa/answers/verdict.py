"""Decides from a question's readings between an answer, a question back and no answer."""

import re
from collections.abc import Iterator, Sequence

from cbsqa.answers import justifying, reasons
from cbsqa.answers.alternatives import MAX_ALTERNATIVES, alternatives
from cbsqa.answers.answer import Answer, Justification
from cbsqa.answers.compose import compose, table_reference
from cbsqa.answers.omissions import omission
from cbsqa.answers.outcomes import Outcomes, Refused
from cbsqa.execution.executor import Executor
from cbsqa.execution.result import Result
from cbsqa.models.gaps import unexplained_words
from cbsqa.models.reading import Reading
from cbsqa.sources.tables import Member
from cbsqa.text import Bilingual

ANSWER_FROM = 0.5
"""The confidence from which a figure is stated."""
CLARIFY_FROM = 0.12
FITS_FROM = 0.5
_TRIED = 3
_RELATED = 0.4


class Verdict:
    def __init__(self, readings: Sequence[Reading], executor: Executor, official: bool) -> None:
        self._readings, self._executor, self._official = readings, executor, official
        self._question = readings[0].grammar.question
        self._language, self._today = self._question.language, self._question.today
        self._outcomes = Outcomes(executor, self._today)

    def answer(self) -> Answer:
        best = self._readings[0]
        left_out = unexplained_words(best.grammar, best.draft)
        gaps = [gap.words for gap in best.gaps if not gap.stray]
        gaps += [omitted.words] if (omitted := omission(best)) else []
        if best.fit < FITS_FROM and not all(any(word in gap for gap in gaps) for word in left_out):
            # The words that the reading leaves out matter more than whether its cell exists.
            return self._without_figure(best, self._doubt(best, min(best.fit, best.confidence)))
        outcome, confidence = self._outcomes[best], best.confidence
        if isinstance(outcome, Refused):
            stand_in = next(self._stand_ins(best), None) if outcome.elsewhere else None
            if stand_in is None:
                if confidence < ANSWER_FROM and not (best.gaps or omitted):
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

    def _doubt(self, best: Reading, confidence: float) -> Refused:
        if best.fit < FITS_FROM and confidence < CLARIFY_FROM:
            return Refused("no_answer", reasons.NOTHING_FOUND)
        if not best.guesses or best.fit < FITS_FROM:
            return Refused("clarify", reasons.SEVERAL_READINGS)
        pick, dimension = best.guesses[0]
        codes = dict.fromkeys([pick.choice.value, *list(dimension.by_code)[:MAX_ALTERNATIVES]])
        choices = [best.with_member(pick, code) for code in codes]
        title = dimension.title
        return Refused(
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
            if other.fit >= max(FITS_FROM, empty.fit - 0.1) and isinstance(self._outcomes[other], Result):
                yield other

    def _agreeing(self, best: Reading, confidence: float) -> list[Reading]:
        """CBS publishes many figures in several tables: readings that give the same figure support each other."""

        def figures(reading: Reading) -> list[float | str | None]:
            return [figure.value for figure in results[reading].figures] if reading in results else []

        def winners(reading: Reading) -> set[tuple[Member, ...]]:
            """The count and the rate may differ, and still agree on which month was highest."""
            outcome, operate = results.get(reading), reading.draft.operate
            asks_which = re.search(r"\b(welke?|which|wanneer|when)\b", self._question.plain)
            if not (asks_which and operate and operate.operator in ("MIN", "MAX") and outcome):
                return set()
            return {cell.members for figure in outcome.figures for cell in figure.cells}

        rivals = [other for other in self._readings[: _TRIED + 1] if other is not best and other.fit >= FITS_FROM]
        # Each costs a request, so only those that could change the outcome are tried.
        if confidence >= ANSWER_FROM:
            rivals = list(filter(self._in_own_language, rivals))[:1]
        else:
            rivals = [other for other in rivals if other.confidence > 0.05]
        if confidence + sum(other.confidence for other in rivals) < ANSWER_FROM:
            return []
        results = {own: result for own in (best, *rivals) if (result := self._outcomes.if_available(own))}
        if not any(figures(best)):
            return []
        return [other for other in rivals if figures(other) == figures(best) or winners(other) & winners(best)]

    def _without_figure(self, best: Reading, refused: Refused) -> Answer:
        reason = refused.reason
        # Readings that share no word with the question are no help to anyone.
        related = [own for own in self._readings if reason != reasons.NOTHING_FOUND or own.topical >= _RELATED]
        if reason in (reasons.NOTHING_FOUND, reasons.SEVERAL_READINGS) and best in related:
            words = [
                *(gap.words for gap in best.gaps if gap.kind not in ("scope", "few regions")),
                *unexplained_words(best.grammar, best.draft),
            ]
            reason = reasons.joined(reason, reasons.not_covered(list(dict.fromkeys(words)), best.draft.sides[0].table))
        instead = [(expression, best.confidence / len(refused.instead)) for expression in refused.instead]
        others = [
            (self._outcomes.settled(other), other.confidence)
            for other in dict.fromkeys([best, *related])
            if (other is not best or not instead) and (other is best or other.confidence >= best.confidence / 20)
        ]
        tables = dict.fromkeys(side.table.info for reading in self._readings[:_TRIED] for side in reading.draft.sides)
        offered = alternatives(self._executor, [*instead, *others], self._language, self._today)
        if refused.empty:
            offered[0].empty = True
        return Answer(
            status=refused.status,
            language=self._language,
            text=reason.say(self._language),
            reason=reason.say(self._language),
            confidence=round(best.confidence, 3),
            alternatives=offered,
            justification=Justification(tables=[table_reference(info, self._official) for info in tables]),
        )

    def _with_figure(self, best: Reading, confidence: float) -> Answer:
        result = self._outcomes[best]
        assert isinstance(result, Result)
        answer = compose(result, self._language, self._official)
        answer.confidence = round(confidence, 3)
        namesakes = list(justifying.namesake_choices(best, result, self._language))
        answer.justification.matches = list(justifying.matches(best, result))
        answer.justification.assumptions += justifying.guesses(best, result, self._language)
        answer.justification.assumptions += (assumed for assumed, _ in namesakes)
        others = [(expression, (1 - confidence) / 2) for _, expression in namesakes]
        others += [
            (own.expression, own.confidence) for own in self._readings if own is not best and own.confidence >= 0.01
        ]
        answer.alternatives = alternatives(self._executor, others, self._language, self._today)
        return answer
