"""Finds what a question asks that an expression does not cover, so that no condition is dropped in silence."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from cbsqa.models.draft import IN_TITLE, Draft, Pick
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import LABEL_KINDS
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.retrieval.question import Question, Span, Word
from cbsqa.retrieval.words import NEGATIONS
from cbsqa.sources.periods import YEAR_PATTERN
from cbsqa.sources.regions import LEVEL_SIZES, LEVELS, NETHERLANDS
from cbsqa.sources.tables import Table
from cbsqa.sources.units import is_additive

_CARIBBEAN = re.compile(r"(?i)caribi|caribbean|bonaire|saba\b|eustatius|statia|\bbes\b")
_FIRM, _FAINT = 0.75, 0.3


class Gap(NamedTuple):
    kind: Literal["period", "date", "place", "condition", "scope", "few regions"]
    words: str
    side: int = 0


def _label_coverage(draft: Draft, words: int) -> Floats:
    """As the draft's coverage by choices, but a region counts only if the question has its whole name."""
    picks = [
        pick
        for pick in draft.picks
        if pick.choice.kind in LABEL_KINDS
        and ("place" not in pick.slot or pick.menu.feature("precision")[pick.row] > _FIRM)
    ]
    return np.maximum.reduce([np.zeros(words, np.float32), *(pick.menu.explained(pick.row) for pick in picks)])


def _title_dates(span: PeriodSpan, table: Table) -> bool:
    """A table without periods has its year in its title."""
    if table.of_kind("time") or not (span.first and span.last):
        return False
    new_year = f"{span.first.start:%m%d}" == "0101" and (span.approximate or span.first.grain == "day")
    whole_year = span.first.grain in ("year", "school-year") or new_year
    years = {str(span.first.start.year), str(span.last.start.year)}
    return whole_year and all(re.search(rf"{year}(?! ?= ?100)", table.info.title) for year in years)


def _is_ordinal(word: Word, question: Question) -> bool:
    return word.text.isdecimal() and not any(own.start <= word.start < own.end for own in question.numbers)


def _has_class(pick: Pick) -> bool:
    return pick.choice.kind in LABEL_KINDS and bool(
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
        in_title = any(_title_dates(period, side.table) for side in draft.sides)
        if not (period in used or period.is_latest or in_title or covered(period, in_labels, digits_only=True)):
            yield Gap("period", question.quote(period))
    listed = {span for pick in draft.picks if pick.choice.kind == "member" for span in pick.choice.spans}
    for place in question.places:
        if place in listed and place.start in question.exclusion:
            yield Gap("condition", question.text[question.exclusion.start : question.exclusion.stop])
        elif not (place in used or place.name == NETHERLANDS or covered(place, anywhere)):
            yield Gap("place", question.quote(place))
    for country in question.countries:
        if draft.explained[question.positions([country])].max(initial=0) < 0.6:
            yield Gap("place", question.quote(country))
    for side in draft.sides:
        if (
            _CARIBBEAN.search(side.table.info.title)
            and not re.search(r"(?i)island|eiland", question.text)
            and not _CARIBBEAN.search(question.text)
        ):
            yield Gap("scope", side.table.info.title)
    ordinals = [word for word in question.words if word.role == "content" and _is_ordinal(word, question)]
    numbers: list[Span] = [*question.numbers, *ordinals]
    for number in numbers:
        is_year = re.fullmatch(YEAR_PATTERN, question.quote(number))
        # In "the twelve months of 2019" the number counts what a cue names.
        accounted = any(span.start - 1 <= number.end and number.start < span.end for span in used)
        in_class = not is_year and any(map(_has_class, draft.picks))
        if not (accounted or in_class or covered(number, anywhere, digits_only=True)):
            yield Gap("condition", question.quote(number))
    for pick in (pick for pick in draft.picks if pick.choice.kind == "level" and not pick.choice.value.codes):
        dimension, level = (
            draft.sides[pick.side].table.dimensions[pick.dimension],
            pick.choice.value.rules[0].arguments[0],
        )
        if 4 * len(dimension.by_level[level]) < LEVEL_SIZES.get(level, 0) and not _CARIBBEAN.search(dimension.title):
            yield Gap("few regions", str(len(dimension.by_level[level])), pick.side)
    for pick in (pick for pick in draft.picks if pick.choice.kind == "threshold"):
        # In "vrouwen boven de 60" the number is an age, not a count.
        if pick.menu.feature("same_class")[pick.row] and not draft.selects_several:
            yield Gap("condition", question.quote(pick.choice.spans[0]))
    negated = any(pick.menu.feature("negation")[pick.row] for pick in draft.picks if "table" not in pick.slot)
    for position, word in enumerate(question.words):
        in_span = any(span.start <= word.start < span.end for span in used)
        if word.role == "content" and word.whole in NEGATIONS and not (negated or in_span or anywhere[position] >= 0.5):
            yield Gap("condition", " ".join(question.text[word.start :].rstrip("?.").split()[:2]))
    yield from _dropped_cues(question, draft, used, draft.coverage.max(axis=1))


def _is_amount(draft: Draft) -> bool:
    measures = [side.table.measure[code] for side in draft.sides for code in side.measures]
    return bool(measures) and all(measure.unit and is_additive(measure) for measure in measures)


def _dropped_cues(question: Question, draft: Draft, used: set[Span], coverage: Floats) -> Iterator[Gap]:
    several = draft.selects_several or len(draft.sides) > 1
    for cue in question.cues:
        # A list shows its own extreme; a single cell does not.
        needed = cue.name == "EXCEPT" or (cue.name in ("MAX", "MIN", "TOP", "RATIO", *LEVELS) and not several)
        needed |= cue in question.asked_grains
        needed |= cue.name == "PROP" and not several and _is_amount(draft)
        in_span = any(span.start <= cue.start and cue.end <= span.end for span in used)
        if needed and not in_span and coverage[question.positions([cue])].max(initial=0) < _FAINT:
            end = question.exclusion.stop if cue.name == "EXCEPT" else cue.end
            yield Gap("condition", question.text[cue.start : end])


def unexplained_weights(grammar: Grammar, draft: Draft) -> Floats:
    """Per word: how much it matters, as far as nothing in the draft has it."""
    return grammar.matches.demands * (1 - draft.coverage.max(axis=1) / _FIRM).clip(0)


def unexplained_words(grammar: Grammar, draft: Draft) -> list[str]:
    question, weights = grammar.question, unexplained_weights(grammar, draft)
    found = (
        word for word, weight in zip(question.words, weights, strict=True) if weight > max(0.25, 0.5 * weights.max())
    )
    return list(dict.fromkeys(map(question.quote, found)))
