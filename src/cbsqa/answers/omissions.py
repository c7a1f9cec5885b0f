"""Finds what a question asks of its figures that a reading does not do, and the readings that would do it.

Gaps are evidence for the decoder. These checks come after it, so they hold for any decoder and need no training.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cbsqa.answers import reasons
from cbsqa.execution.hierarchy import numeric_class
from cbsqa.execution.result import Result
from cbsqa.models.reading import Reading
from cbsqa.retrieval.period_members import shifted_member
from cbsqa.retrieval.period_relative import YEAR_EARLIER, Shift, compared_shift
from cbsqa.sexpr.tree import PAIRWISE, RANKINGS, Dim, Expression, Operation, Value, values_of
from cbsqa.sources.intervals import Interval, intervals_in
from cbsqa.sources.tables import Dimension, Member
from cbsqa.sources.units import is_additive, read_unit
from cbsqa.text import Bilingual, fold

_EXTREMES = ("MIN", "MAX", *RANKINGS)
_GROWTH = re.compile(r"\b(?:groei|groeiende?|stijgende?|stijgers?|dalers?|krimp|growth|growing|rising)\b")
_BETWEEN_ANY_TWO = re.compile(r"verschil|difference|hoeveel|(?:by )?how much")
_LABELS_A_CHANGE = re.compile(
    r"mutatie|ontwikkeling|groei|verander|stijg|daling|verhoging|verlaging|toename|afname|saldo|verschil"
    r"|t\.? ?o\.? ?v|opzichte|eerder"
    r"|change|growth|increase|decrease|development|difference|compared|mutation|year.on.year"
)
_PER_HEAD = re.compile(
    r"\bper (?:hoofd(?: van de bevolking)?|capita|head|inwoner|inhabitant|resident|persoon|person|nederlander)\b"
    r"|\bper +(?:[0-9][0-9., ]*|(?:honderd|duizend|thousand) )+(?:inwoners|inhabitants|residents|mensen|people)\b"
)
_LABELS_A_RATE = re.compile(r"\bper\b|gemiddeld|average|\bmean\b|mediaa?n|relatie[fv]|relative|\brate\b|hoofd|capita")
_PER_TIME = re.compile(r"\b(?:per|a) (?:dag|day|week|maand|month|uur|hour|minuut|minute)\b")
_FORECAST = re.compile(r"\b(?:verwachte?|prognose|voorspel\w+|raming|forecast\w*|expected|predict\w+|projected)\b")
_LABELS_A_FORECAST = re.compile(r"verwacht|prognos|voorspel|raming|komende|forecast|expect|predict|project|next")
_NARROWS = re.compile(r"\b(?:door|aan|vanwege|wegens|dankzij|onder|due to|because of|caused by|among) $")
_NO_TRACE = 0.05


class Omission(NamedTuple):
    words: str
    reason: Bilingual
    instead: Sequence[Expression] = ()
    since: Shift | None = None
    """For a change: the period to compare with, if the question names only one."""


class _Check:
    """One reading against its question. Each public method yields one sort of omission."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._question, expression = reading, reading.grammar.question, reading.expression
        self._operator = expression.operator if isinstance(expression, Operation) else None
        self._values, graph = values_of(expression), reading.grammar.graph
        tables = [graph.table(value.table) for value in self._values]
        self._table = tables[0]
        self._measures = [t.measure[code] for t, v in zip(tables, self._values, strict=True) for code in v.measures]
        self._dims = [(t.dimension[d.name], d) for t, v in zip(tables, self._values, strict=True) for d in v.dims]
        members = (own.by_code[code] for own, dim in self._dims if own.kind == "other" for code in dim.codes)
        guessed = (own.by_code[pick.choice.value] for pick, own in reading.unasked)
        labels = [f"{own.full_title} {own.unit}" for own in self._measures] + [m.title for m in (*members, *guessed)]
        self._labels = fold(" ".join(labels))
        self._wording = f"{self._labels} {fold(' '.join(table.info.title for table in tables))}"
        self._over_time = any(_is_several(dim) for own, dim in self._dims if own.kind == "time")
        self._several = (
            reading.draft.selects_several or len(self._measures) > 1 or any(_is_several(dim) for _, dim in self._dims)
        )

    def _quote(self, match: re.Match[str]) -> str:
        return self._question.text[match.start() : match.end()]

    def _not_found(self, words: str) -> Omission:
        return Omission(words, reasons.not_covered([words], self._table))

    def change(self) -> Iterator[Omission]:
        """A level is not a rise, and the highest level is not the largest rise."""
        question, ranked = self._question, self._operator in _EXTREMES
        if self._operator in PAIRWISE or _LABELS_A_CHANGE.search(self._labels):
            return
        if not ranked and (self._over_time or len(self._values) > 1):
            return
        shift = compared_shift(question.plain)
        spans = [(cue.start, cue.end) for cue in question.cues if cue.name == "DIFF"]
        spans += [match.span() for match in _GROWTH.finditer(question.plain)]
        spans += [(shift.start, shift.end)] if shift else []
        for start, end in spans:
            compares_members = self._several and not ranked and _BETWEEN_ANY_TWO.match(question.plain, start)
            crosses_limit = any(0 <= limit.start - end <= 1 for limit in question.thresholds)  # "Fell below 100"
            if not (compares_members or crosses_limit) and question.plain[start:end] not in self._wording:
                words = question.text[start:end]
                reason = reasons.RANKED_CHANGE if ranked else reasons.level_only(words)
                yield Omission(words, reason, since=shift or YEAR_EARLIER)

    def rank(self) -> Iterator[Omission]:
        if (rank := self._question.rank) and self._operator not in RANKINGS:
            yield self._not_found(self._question.quote(rank))

    def rate(self) -> Iterator[Omission]:
        may_be_rate = any(not own.unit or "/" in own.unit for own in self._measures)
        if may_be_rate or self._operator in ("RATIO", "SHARE") or _LABELS_A_RATE.search(self._wording):
            return
        amounts = all(map(is_additive, self._measures))
        per_time = _PER_TIME.search(self._question.plain) if amounts and not self._over_time else None
        if match := _PER_HEAD.search(self._question.plain) or per_time:
            yield Omission(self._quote(match), reasons.no_rate(self._quote(match), self._table))

    def forecast(self) -> Iterator[Omission]:
        if (match := _FORECAST.search(self._question.plain)) and not _LABELS_A_FORECAST.search(self._wording):
            yield self._not_found(self._quote(match))

    def moment(self) -> Iterator[Omission]:
        """'When' needs periods to choose from."""
        asks = re.match(r"\W*(?:sinds |since )?(?:wanneer|when)\b", self._question.plain)
        is_date = any(read_unit(own.unit).base in ("jaar", "year", "years", "datum") for own in self._measures)
        if asks and not (self._several or is_date or self._question.periods) and self._table.of_kind("time"):
            yield Omission(self._quote(asks), reasons.NO_MOMENT)

    def classes(self) -> Iterator[Omission]:
        """The 65-year-olds are only a part of the over-65s."""
        asked = intervals_in(self._question.plain)
        single = [(own, dim) for own, dim in self._dims if own.kind == "other" and len(dim.codes) == 1]
        chosen = [numeric_class(own.by_code[dim.codes[0]]) for own, dim in single]
        unmet = [one for one in asked if not any(own and _is_about(own, one) for own in chosen)]
        for (dimension, dim), own in zip(single, chosen, strict=True):
            member = dimension.by_code[dim.codes[0]]
            if not own or any(_is_about(own, interval) for interval in asked):
                continue
            for interval in (one for one in unmet if one.contains(own) or one.high == own.low):
                codes = [part.code for part in _tiling(dimension, interval)]
                addable = codes and not self._operator and len(self._values) == 1
                instead: list[Expression] = []
                if addable and all(one.unit and is_additive(one) for one in self._measures):
                    instead = [Operation("SUM", dim.name, _with(self._values[0], Dim(dim.name, tuple(codes))))]
                yield Omission(member.title, reasons.other_class(member.title), instead)

    def conditions(self) -> Iterator[Omission]:
        """A word of which the table has no trace, where the sentence makes it a condition: 'door corona', 'IT'."""
        question, demands = self._question, self._reading.grammar.matches.demands
        for word in question.words:
            own, written = question.positions([word]), question.quote(word)
            if word.role == "stop":
                shouted = len(written) > 1 and written.isupper() and not re.search(r"[A-Z]{4}", question.text)
                if shouted and not question.text.isupper() and not re.search(rf"\b{word.whole}\b", self._wording):
                    yield self._not_found(written)
            elif demands[own].all() and self._reading.draft.coverage[own].max() < _NO_TRACE:
                is_pronoun = word.whole.endswith(("zelf", "elkaar", "selves"))
                if _NARROWS.search(question.plain, 0, word.start) and not is_pronoun:
                    yield self._not_found(written)


def omission(reading: Reading) -> Omission | None:
    def first() -> Omission | None:
        own = _Check(reading)
        checks = (own.rate, own.change, own.rank, own.classes, own.moment, own.forecast, own.conditions)
        return next((found for check in checks for found in check()), None)

    return reading.grammar.cached((omission, reading), first)


def _is_several(dim: Dim) -> bool:
    return len(dim.codes) != 1 and not any(rule.name == "LATEST" for rule in dim.rules)


def _is_about(own: Interval, asked: Interval) -> bool:
    """People give the ends of a range with or without its last year."""
    slack = int(asked.high - asked.low > 1)
    return abs(own.low - asked.low) <= slack and (own.high == asked.high or abs(own.high - asked.high) <= slack)


def _tiling(dimension: Dimension, interval: Interval) -> list[Member]:
    """The widest classes that together are exactly the interval, if there are such."""
    inside = {member: own for member in dimension.members if (own := numeric_class(member)) and interval.contains(own)}
    found, reached = [], interval.low
    for member, own in sorted(inside.items(), key=lambda pair: (pair[1].low, -pair[1].high)):
        if own.low == reached:
            found.append(member)
            reached = own.high
    return found if reached == interval.high else []


def _with(value: Value, dim: Dim) -> Value:
    return replace(value, dims=tuple(dim if own.name == dim.name else own for own in value.dims))


def changes(result: Result, shift: Shift) -> list[Expression]:
    """From the first period to the last, or to a single period from the one that it is compared with."""
    selection = result.selections[0]
    if len(result.selections) > 1 or not (times := selection.table.of_kind("time")):
        return []
    if not all(selection.table.measure[code].unit for code in selection.measures):
        return []  # Without a unit, the figure may be a change already.
    time, value = times[-1], selection.expression
    codes = selection.members[time.code]
    if selection.size == len(codes) > 1:
        return [value]
    if not (first := codes[0] if len(codes) > 1 else shifted_member(time, codes[0], shift)):
        return []
    pair = _with(value, Dim(time.code, (first, codes[-1])))
    return [Operation("CHANGE", time.code, pair), Operation("DIFF", time.code, pair)]
