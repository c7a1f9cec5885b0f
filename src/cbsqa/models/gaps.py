"""Finds what a question asks that an expression does not cover, so that no condition is dropped in silence."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from cbsqa.models.draft import IN_NOTES, IN_TITLE, Draft, Pick
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import LABEL_KINDS
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.retrieval.question import Question, Span, Word
from cbsqa.retrieval.question_names import possible_names
from cbsqa.retrieval.words import NEGATIONS
from cbsqa.sources.defaults import is_total
from cbsqa.sources.periods import YEAR_PATTERN
from cbsqa.sources.regions import LEVEL_SIZES, LEVELS, NETHERLANDS
from cbsqa.sources.tables import Table
from cbsqa.sources.units import is_additive

_CARIBBEAN = re.compile(r"(?i)caribi|caribbean|bonaire|saba\b|eustatius|statia|\bbes\b")
_NATIONAL = re.compile(r"(?i)nederland|netherlands")
_FIRM, _FAINT = 0.75, 0.3
_BY_MEANING = 0.6001
"""The most that a word can be covered by its meaning alone."""


class Gap(NamedTuple):
    kind: Literal["period", "date", "place", "condition", "scope", "few regions"]
    words: str
    side: int = 0
    stray: bool = False
    """A word that may be a name, or may show that the question is about something else."""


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


def _is_amount(draft: Draft) -> bool:
    measures = [side.table.measure[code] for side in draft.sides for code in side.measures]
    return bool(measures) and all(measure.unit and is_additive(measure) for measure in measures)


def _is_unasked_region(draft: Draft, pick: Pick) -> bool:
    """A part of the country that nobody named: a guess, or the only region that the table has."""
    if pick.slot != "place" or pick.choice.kind not in LABEL_KINDS or pick.choice.spans:
        return False
    dimension = draft.sides[pick.side].table.dimensions[pick.dimension]
    member = dimension.by_code[pick.choice.value]
    is_whole = dimension.levels[member.code] == "country" or is_total(member) or _NATIONAL.search(member.title)
    is_named = pick.menu.feature("precision")[pick.row] > _FIRM
    return (pick.choice.kind == "member" or len(dimension.members) == 1) and not (is_whole or is_named)


class _Audit:
    """One draft against its question. Each public method yields one sort of gap."""

    def __init__(self, grammar: Grammar, draft: Draft) -> None:
        self._matches, self._question, self._draft = grammar.matches, grammar.question, draft
        self._names = grammar.cached(possible_names, lambda: list(possible_names(grammar.matches)))
        self._used = {span for pick in draft.picks for span in pick.choice.spans}
        self._in_labels = _label_coverage(draft, len(self._question.words))
        self._anywhere = np.maximum(self._in_labels, draft.coverage[:, IN_TITLE])
        self._narrow = any(_is_unasked_region(draft, pick) for pick in draft.picks)

    def _picks(self, kind: str) -> list[Pick]:
        return [pick for pick in self._draft.picks if pick.choice.kind == kind]

    def _covered(self, span: Span, coverage: Floats, digits_only: bool = False) -> bool:
        words = self._question.words
        own = [n for n in self._question.positions([span]) if words[n].text[0].isdecimal() or not digits_only]
        own = [n for n in own if self._matches.weights[n] or words[n].text[0].isdecimal()] or own
        return bool(own) and bool(coverage[own].min() >= _FIRM)

    def periods(self) -> Iterator[Gap]:
        question = self._question
        for pick in (pick for pick in self._draft.picks if pick.slot == "period"):
            for span in pick.choice.value.lacking:
                yield Gap("date" if span.ambiguous else "period", question.quote(span), pick.side)
        for period in (own for own in question.periods if own not in self._used and not own.is_latest):
            in_title = any(_title_dates(period, side.table) for side in self._draft.sides)
            if not (in_title or self._covered(period, self._in_labels, digits_only=True)):
                yield Gap("period", question.quote(period))

    def places(self) -> Iterator[Gap]:
        question = self._question
        listed = {span for pick in self._picks("member") for span in pick.choice.spans}
        for place in question.places:
            implied = place.name == NETHERLANDS and not self._narrow
            if place in listed and place.start in question.exclusion:
                yield Gap("condition", question.text[question.exclusion.start : question.exclusion.stop])
            elif not (place in self._used or implied or self._covered(place, self._anywhere)):
                yield Gap("place", question.quote(place))
        for country in question.countries:
            if self._draft.explained[question.positions([country])].max(initial=0) < 0.6:
                yield Gap("place", question.quote(country))

    def names(self) -> Iterator[Gap]:
        """One name resembles another in meaning, so where a place is expected only its own letters will do."""
        coverage = np.maximum(self._anywhere, self._draft.coverage[:, IN_NOTES])
        for name in self._names:
            if (name.likely or self._narrow) and not any(own.start <= name.start < own.end for own in self._used):
                found = coverage[self._question.positions([name])]
                if found.min() <= _BY_MEANING if name.as_place else found.max() < _FAINT:
                    yield Gap("place" if name.as_place else "condition", self._question.quote(name), stray=True)

    def scope(self) -> Iterator[Gap]:
        text = self._question.text
        for title in (side.table.info.title for side in self._draft.sides):
            if _CARIBBEAN.search(title) and not re.search(r"(?i)island|eiland", text) and not _CARIBBEAN.search(text):
                yield Gap("scope", title)

    def numbers(self) -> Iterator[Gap]:
        question = self._question
        ordinals = [word for word in question.words if word.role == "content" and _is_ordinal(word, question)]
        numbers: list[Span] = [*question.numbers, *ordinals]
        for number in numbers:
            is_year = re.fullmatch(YEAR_PATTERN, question.quote(number))
            # In "the twelve months of 2019" the number counts what a cue names.
            accounted = any(span.start - 1 <= number.end and number.start < span.end for span in self._used)
            in_class = not is_year and any(map(_has_class, self._draft.picks))
            if not (accounted or in_class or self._covered(number, self._anywhere, digits_only=True)):
                yield Gap("condition", question.quote(number))

    def thin_levels(self) -> Iterator[Gap]:
        for pick in (pick for pick in self._picks("level") if not pick.choice.value.codes):
            dimension = self._draft.sides[pick.side].table.dimensions[pick.dimension]
            count = len(dimension.by_level[level := pick.choice.value.rules[0].arguments[0]])
            if 4 * count < LEVEL_SIZES.get(level, 0) and not _CARIBBEAN.search(dimension.title):
                yield Gap("few regions", str(count), pick.side)

    def thresholds(self) -> Iterator[Gap]:
        for pick in self._picks("threshold"):
            # In "vrouwen boven de 60" the number is an age, not a count.
            if pick.menu.feature("same_class")[pick.row] and not self._draft.selects_several:
                yield Gap("condition", self._question.quote(pick.choice.spans[0]))

    def negations(self) -> Iterator[Gap]:
        picks = (pick for pick in self._draft.picks if "table" not in pick.slot)
        if any(pick.menu.feature("negation")[pick.row] for pick in picks):
            return
        for position, word in enumerate(self._question.words):
            denies = word.whole in NEGATIONS and word.role == "content" and self._anywhere[position] < 0.5
            if denies and not any(span.start <= word.start < span.end for span in self._used):
                yield Gap("condition", " ".join(self._question.text[word.start :].rstrip("?.").split()[:2]))

    def cues(self) -> Iterator[Gap]:
        question, draft = self._question, self._draft
        several = draft.selects_several or len(draft.sides) > 1
        for cue in question.cues:
            # A list shows its own extreme; a single cell does not.
            needed = cue.name == "EXCEPT" or (cue.name in ("MAX", "MIN", "TOP", "RATIO", *LEVELS) and not several)
            needed |= cue in question.asked_grains
            needed |= cue.name == "PROP" and not several and _is_amount(draft)
            dropped = needed and not any(span.start <= cue.start and cue.end <= span.end for span in self._used)
            if dropped and draft.coverage[question.positions([cue])].max(initial=0) < _FAINT:
                end = question.exclusion.stop if cue.name == "EXCEPT" else cue.end
                yield Gap("condition", question.text[cue.start : end])


def find_gaps(grammar: Grammar, draft: Draft) -> list[Gap]:
    """The first gap decides between a question back and no answer."""

    def audit() -> list[Gap]:
        own = _Audit(grammar, draft)
        where = *own.periods(), *own.places(), *own.names(), *own.scope()
        what = *own.numbers(), *own.thin_levels(), *own.thresholds(), *own.negations(), *own.cues()
        return list(dict.fromkeys([*where, *what]))

    return grammar.cached(draft, audit)


def unexplained_weights(grammar: Grammar, draft: Draft) -> Floats:
    """Per word: how much it matters, as far as nothing in the draft has it."""
    return grammar.matches.demands * (1 - draft.coverage.max(axis=1) / _FIRM).clip(0)


def unexplained_words(grammar: Grammar, draft: Draft) -> list[str]:
    question, weights = grammar.question, unexplained_weights(grammar, draft)
    found = (
        word for word, weight in zip(question.words, weights, strict=True) if weight > max(0.25, 0.5 * weights.max())
    )
    return list(dict.fromkeys(map(question.quote, found)))
