"""Finds what a question asks that an expression does not cover, so that no condition is dropped in silence."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from cbsqa.models.draft import IN_TITLE, Draft, Pick
from cbsqa.models.grammar import Grammar
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.retrieval.question import Question, Span
from cbsqa.retrieval.words import FILLER_WORDS
from cbsqa.sources.regions import LEVELS, NETHERLANDS
from cbsqa.sources.tables import Table

_CARIBBEAN = re.compile(r"(?i)caribi|caribbean|bonaire|saba\b|eustatius|statia|\bbes\b")
_FIRM, _FAINT = 0.75, 0.3


class Gap(NamedTuple):
    kind: Literal["period", "date", "place", "condition", "scope"]
    words: str
    side: int = 0


def _label_coverage(draft: Draft, words: int) -> Floats:
    """As the draft's coverage by choices, but a region counts only if the question has its whole name."""
    picks = [
        pick
        for pick in draft.picks
        if pick.choice.kind in ("measure", "member", "default")
        and ("place" not in pick.slot or pick.menu.feature("precision")[pick.row] > _FIRM)
    ]
    return np.maximum.reduce([np.zeros(words, np.float32), *(pick.menu.explained(pick.row) for pick in picks)])


def _title_dates(span: PeriodSpan, table: Table, question: Question) -> bool:
    """A table without periods has its year in its title."""
    if table.of_kind("time") or not (span.first and span.last):
        return False
    whole_year = (
        span.first.grain in ("year", "school-year")
        or span.approximate
        or f"{span.first.start:%m%d}" == "0101" == f"{span.first.end:%m%d}"
    )
    years = {str(span.first.start.year), str(span.last.start.year)}
    return whole_year and all(re.search(rf"{year}(?! ?= ?100)", table.info.title) for year in years)


def _has_class(pick: Pick) -> bool:
    return pick.choice.kind in ("measure", "member", "default") and bool(
        pick.menu.feature("same_class")[pick.row] or pick.menu.feature("inside_class")[pick.row]
    )


def find_gaps(grammar: Grammar, draft: Draft) -> Iterator[Gap]:
    question = grammar.question
    used = {span for pick in draft.picks for span in pick.choice.spans}
    in_labels = _label_coverage(draft, len(question.words))
    anywhere = np.maximum(in_labels, draft.coverage[:, IN_TITLE])

    def covered(span: Span, coverage: Floats, digits_only: bool = False) -> bool:
        own = [n for n in question.positions([span]) if question.words[n].text[0].isdecimal() or not digits_only]
        own = [n for n in own if grammar.matches.weights[n] or question.words[n].text[0].isdecimal()] or own
        return bool(own) and bool(coverage[own].min() >= _FIRM)

    for pick in (pick for pick in draft.picks if pick.slot == "period"):
        yield from (
            Gap("date" if s.ambiguous else "period", question.quote(s), pick.side) for s in pick.choice.value.lacking
        )
    for period in question.periods:
        in_title = any(_title_dates(period, side.table, question) for side in draft.sides)
        if not (period in used or period.is_latest or in_title or covered(period, in_labels, digits_only=True)):
            yield Gap("period", question.quote(period))
    listed = {span for pick in draft.picks if pick.choice.kind == "member" for span in pick.choice.spans}
    for place in question.places:
        if place in listed and place.start in question.exclusion:
            yield Gap("condition", question.text[question.exclusion.start : question.exclusion.stop])
        elif not (place in used or place.name == NETHERLANDS or covered(place, anywhere)):
            yield Gap("place", question.quote(place))
    for country in question.countries:
        if draft.coverage[question.positions([country]), :2].max(initial=0) < 0.5:
            yield Gap("place", question.quote(country))
    for side in draft.sides:
        if (
            _CARIBBEAN.search(side.table.info.title)
            and not re.search(r"(?i)island|eiland", question.text)
            and not _CARIBBEAN.search(question.text)
        ):
            yield Gap("scope", side.table.info.title)
    for number in question.numbers:
        is_year = 1800 < number.written < 2100 and not number.comparator
        if (
            number not in used
            and not covered(number, anywhere, digits_only=True)
            and (is_year or not any(map(_has_class, draft.picks)))
        ):
            yield Gap("condition", question.quote(number))
    yield from _dropped_cues(question, draft, used, draft.coverage.max(axis=1))


def _dropped_cues(question: Question, draft: Draft, used: set[Span], coverage: Floats) -> Iterator[Gap]:
    lists = any(
        pick.choice.kind in ("all", "level", "every period")
        or (pick.slot.startswith("more ") and pick.choice.kind != "stop")
        for pick in draft.picks
    )
    several = (
        lists
        or len(draft.sides) > 1
        or any(pick.slot == "period" and len(pick.choice.value.codes) > 1 for pick in draft.picks)
    )
    for cue in question.cues:
        # A list shows its own extreme; a single cell does not.
        needed = cue.name == "EXCEPT" or (cue.name in ("MAX", "MIN", "TOP", "RATIO", *LEVELS) and not several)
        in_span = any(span.start <= cue.start and cue.end <= span.end for span in used)
        if needed and not in_span and coverage[question.positions([cue])].max(initial=0) < _FAINT:
            end = question.exclusion.stop if cue.name == "EXCEPT" else cue.end
            yield Gap("condition", question.text[cue.start : end])


def unexplained_weights(grammar: Grammar, draft: Draft) -> Floats:
    """Per word: how much it matters, as far as nothing in the draft has it."""
    question = grammar.question
    weights = grammar.matches.weights * [
        word.role == "content" and word.whole not in FILLER_WORDS for word in question.words
    ]
    weights[question.positions(cue for cue in question.cues if cue.name not in LEVELS)] = 0
    return weights * (1 - draft.coverage.max(axis=1) / _FIRM).clip(0)


def unexplained_words(grammar: Grammar, draft: Draft) -> list[str]:
    question, weights = grammar.question, unexplained_weights(grammar, draft)
    found = (
        word for word, weight in zip(question.words, weights, strict=True) if weight > max(0.25, 0.5 * weights.max())
    )
    return list(dict.fromkeys(map(question.quote, found)))
