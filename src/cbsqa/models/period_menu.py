"""The menu of a time dimension. Periods are copied from the question's spans, never made up."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cbsqa.models.label_menus import slot_menu
from cbsqa.models.menu import Choice, Menu
from cbsqa.retrieval.cues import asks_record
from cbsqa.retrieval.matching import Matches
from cbsqa.retrieval.period_members import PeriodMembers, meanings, within
from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.retrieval.question import Question, Span
from cbsqa.sexpr.tree import Dim, Rule
from cbsqa.sources.periods import GRAINS, Grain
from cbsqa.sources.tables import Dimension, Table


class Periods(NamedTuple):
    dim: Dim | None
    """None leaves the dimension to its default."""
    codes: tuple[str, ...] = ()
    lacking: tuple[PeriodSpan, ...] = ()
    grain: Grain | None = None
    variant: int = 0


def _subsets(spans: Sequence[PeriodSpan]) -> list[tuple[PeriodSpan, ...]]:
    """All spans first. One of them may belong to another dimension or to the other table of a join."""
    sizes = dict.fromkeys((len(spans), *([len(spans) - 1, 1] if 1 < len(spans) <= 4 else [])))
    return [subset for size in sizes if size for subset in combinations(spans, size)]


def _combined(
    dimension: Dimension, found: dict[PeriodSpan, PeriodMembers], left_out: set[str], variant: int
) -> Periods:
    listed = dict.fromkeys(code for members in found.values() for code in members.codes)
    codes = tuple(code for code in listed if code not in left_out)
    lacking = tuple(span for span, members in found.items() if not members.whole)
    grain = next((members.grain for members in found.values() if members.grain), None)
    dim = Dim(dimension.code, codes) if codes else None
    if codes and len(found) == 1 and None in (next(iter(found)).first, next(iter(found)).last):
        # An open range is a rule, so that it ends where the figures do.
        dim = _ranged(dimension, codes, left_out)
    return Periods(dim, codes, lacking, grain, variant)


def _ranged(dimension: Dimension, codes: Sequence[str], left_out: set[str]) -> Dim:
    exceptions = (Rule("EXCEPT", tuple(sorted(left_out))),) if left_out else ()
    return Dim(dimension.code, rules=(Rule("RANGE", (codes[0], codes[-1])), *exceptions))


def _choices(question: Question, table: Table, dimension: Dimension) -> Iterator[Choice]:
    today = question.today
    dated = [span for span in question.periods if not span.is_latest]
    meant = {span: meanings(span, table, dimension, today) for span in dated}
    excluded = [span for span in dated if span.start in question.exclusion]
    left_out = {code for span in excluded for members in meant[span][:1] for code in members.codes}
    exclusion: list[Span] = (
        [*excluded, *(cue for cue in question.cues if cue.start == question.exclusion.start)] if left_out else []
    )
    now = tuple(span for span in question.periods if span.is_latest)
    grains = [
        grain for grain in dimension.periods if grain in ("year", "quarter", "month") or grain in question.cue_names
    ]
    grains = grains or list(dimension.periods)[:1]

    def with_cues(kind: str, periods: Periods, spans: Sequence[Span]) -> Choice:
        return Choice(kind, periods, (*spans, *(cue for cue in question.cues if cue.name == periods.grain)))

    if now and len(grains) > 1:
        yield Choice("newest", Periods(Dim(dimension.code, rules=(Rule("LATEST"),))), now)
    else:
        yield with_cues("latest", Periods(None, grain=next(iter(dimension.periods), None)), now)
    wanted = [span for span in dated if span not in excluded]
    for grain in grains if not wanted else ():
        if codes := tuple(
            c for c in within(PeriodSpan(0, 0, None, None), dimension, grain, today).codes if c not in left_out
        ):
            yield with_cues("every period", Periods(_ranged(dimension, codes, left_out), codes, grain=grain), exclusion)
    for spans in _subsets(wanted):
        variants = [{span: (meant[span] or [PeriodMembers()])[pick] for span in spans} for pick in (0, -1)]
        for grain in grains:
            finer = all(GRAINS.index(grain) > GRAINS.index(bound.grain) for s in spans if (bound := s.first or s.last))
            if finer and all(
                (split := {span: within(span, dimension, grain, today) for span in spans})[s].codes for s in spans
            ):
                variants.append(split)
        seen = set()
        for number, found in enumerate(variants):
            if (periods := _combined(dimension, found, left_out, min(number, 2))).codes not in seen:
                seen.add(periods.codes)
                yield with_cues(
                    "periods" if len(spans) == len(wanted) else "some periods", periods, [*spans, *exclusion]
                )


def period_menu(matches: Matches, table: Table, dimension: Dimension) -> Menu:
    question = matches.question
    choices = list(_choices(question, table, dimension))
    in_asked_grain = [c for c in choices if len(c.value.codes) > 1 and set(question.asked_grains) & set(c.spans)]
    all_time = [c for c in choices if c.kind == "every period"] if asks_record(question.plain) else []
    menu = slot_menu(in_asked_grain or all_time or choices, matches, table, dimension)
    periods: list[Periods] = [choice.value for choice in menu.choices]
    spans = [[span for span in choice.spans if isinstance(span, PeriodSpan)] for choice in menu.choices]
    grains = [found.grain for found in periods]
    menu.mark(
        slice(None),
        lacking=[0.5 * bool(found.lacking) + 0.5 * bool(found.lacking and not found.codes) for found in periods],
        size=np.log1p([len(found.codes) for found in periods]) / 3,
        pair=[len(found.codes) == 2 for found in periods],
        cued=[grain in question.cue_names for grain in grains],
        variant=[found.variant == 1 for found in periods],
        other_grain=[found.variant == 2 for found in periods],
        range=[any(not span.is_single for span in own) for own in spans],
        yearly=[grain in ("year", "school-year") for grain in grains],
        quarterly=[grain == "quarter" for grain in grains],
        monthly=[grain == "month" for grain in grains],
    )
    return menu
