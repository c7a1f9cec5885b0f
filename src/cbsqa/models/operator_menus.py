"""The menus that finish an expression: its threshold, its operator and the part of a share."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from cbsqa.execution.hierarchy import numeric_class
from cbsqa.execution.selection import members_of
from cbsqa.models.draft import Draft, Operate, Pick
from cbsqa.models.label_menus import slot_menu
from cbsqa.models.menu import SLOT_CHANNEL, Choice, Menu
from cbsqa.retrieval.matching import SPELLING, Matches
from cbsqa.retrieval.question import Question, Span
from cbsqa.sexpr.tree import PAIRWISE, RANKINGS, Comparison, Dim, Operator
from cbsqa.sources.defaults import default_member
from cbsqa.sources.tables import Dimension
from cbsqa.sources.units import is_additive, read_unit

_CUES: dict[Operator, tuple[str, ...]] = {
    "SUM": ("SUM", "TOTAL"),
    "AVG": ("AVG",),
    "MIN": ("MIN",),
    "MAX": ("MAX",),
    "COUNT": ("COUNT",),
    "TOP": ("TOP", "MAX"),
    "BOTTOM": ("MIN", "TOP"),
    "DIFF": ("DIFF",),
    "RATIO": ("RATIO",),
    "CHANGE": ("DIFF", "CHANGE"),
    "PROP": ("PROP",),
}
_OVER_JOIN: tuple[Operator, ...] = ("SUM", "AVG", "MIN", "MAX", "DIFF", "RATIO")
_DEFAULT_RANKING = 5
_PARTS_OFFERED = 24


class _Axis(NamedTuple):
    dimension: Dimension | None
    """None for the measures, or for a join."""
    size: int
    is_open: bool
    picks: list[Pick]


def threshold_menu(matches: Matches, draft: Draft) -> Menu:
    side = draft.sides[-1]
    unit = side.table.measure[side.measures[0]].unit
    choices, scaled = [Choice("no threshold")], [False]
    for span in matches.question.thresholds:
        in_full = span.written * span.magnitude
        # Without a known unit, "2 miljoen" may be 2 or 2000000 in the table.
        numbers = [in_full / read_unit(unit).multiplier] if unit else dict.fromkeys((in_full, span.written))
        for number in numbers if span.comparator else ():
            choices.append(Choice("threshold", Comparison(span.comparator or "=", float(f"{number:.12g}")), (span,)))
            scaled.append(number != span.written)
    menu = slot_menu(choices, matches, side.table, None)
    classes = (numeric_class(member) for dimension in side.table.of_kind("other") for member in dimension.members[:200])
    bounds = {bound for found in classes if found for bound in found if bound}
    is_bound = [choice.value is not None and choice.value.number in bounds for choice in choices]
    menu.mark(slice(None), scaled=scaled, unit_known=bool(unit), same_class=is_bound)
    return menu


def _axes(draft: Draft, today: date) -> Iterator[_Axis]:
    if len(draft.sides) == 2:
        yield _Axis(None, 3 if draft.selects_several else 2, False, [])
        return
    side = draft.sides[0]
    if len(side.measures) > 1:
        yield _Axis(None, len(side.measures), False, [pick for pick in draft.picks if pick.choice.kind == "measure"])
    for position, (dimension, dim) in enumerate(zip(side.table.dimensions, side.dims, strict=True)):
        picks = [pick for pick in draft.picks if pick.dimension == position]
        if dim and picks[0].choice.kind != "newest":
            size = len(dim.codes if not dim.rules and dim.codes else members_of(dim, dimension, side.table, today))
            if size > 1 or (size and picks[0].choice.kind == "member" and default_member(dimension)):
                yield _Axis(dimension, size, picks[0].choice.kind in ("all", "level", "every period"), picks)


def ranking_sizes(question: Question) -> dict[int, tuple[Span, ...]]:
    """What N can be in 'top N' or 'the N largest'."""
    cues = [cue for cue in question.cues if cue.name in ("TOP", "MAX", "MIN")]
    found: dict[int, tuple[Span, ...]] = {
        int(span.written): (span,)
        for span in question.numbers
        if cues and not span.comparator and span.written in range(2, 101) and span.magnitude == 1
        if not re.match(r"[ -]*(jaar|jarig|year|tot\b|to\b|\+|plus|%)", question.plain[span.end :])
    }
    return found or ({_DEFAULT_RANKING: ()} if "TOP" in question.cue_names else {})


def _operations(question: Question, draft: Draft, axis: _Axis) -> Iterator[Choice]:
    name = axis.dimension.code if axis.dimension else None
    over_time = bool(axis.dimension and axis.dimension.kind == "time")
    if axis.size == 1:
        cues = tuple(cue for cue in question.cues if cue.name in ("PROP", "CHANGE"))
        total = axis.dimension and default_member(axis.dimension)
        if cues and total and all(is_additive(draft.sides[0].table.measure[code]) for code in draft.sides[0].measures):
            yield Choice("SHARE", Operate("SHARE", name, part=(total.code,)), cues)
        return
    for operator in _OVER_JOIN if len(draft.sides) == 2 else _CUES:
        cues = tuple(cue for cue in question.cues if cue.name in _CUES[operator])
        if operator in RANKINGS:
            for count, spans in ranking_sizes(question).items() if axis.size > 2 else ():
                yield Choice(operator, Operate(operator, name, count), (*cues, *spans))
        elif not (
            (operator in PAIRWISE and axis.size != 2 and not over_time)
            or (operator == "COUNT" and not draft.sides[0].comparison)
            or (operator == "PROP" and not axis.dimension)
        ):
            yield Choice(operator, Operate(operator, name), cues)


def operator_menu(matches: Matches, draft: Draft, can_join: bool) -> Menu:
    question, axes = matches.question, list(_axes(draft, matches.question.today))
    side = draft.sides[-1]
    per_axis = [list(_operations(question, draft, axis)) for axis in axes]
    plain = [Choice("end"), *([Choice("join")] if can_join and len(draft.sides) == 1 else [])]
    menu = slot_menu([*plain, *(choice for choices in per_axis for choice in choices)], matches, side.table, None)
    measures = [own.table.measure[code] for own in draft.sides for code in own.measures]
    menu.mark(
        slice(None),
        cued=[bool(choice.spans) for choice in menu.choices],
        additive=all(map(is_additive, measures)),
        has_threshold=side.comparison is not None,
        over_join=len(draft.sides) == 2,
        length=sum(axis.size > 1 for axis in axes) / 2,
    )
    start = len(plain)
    for axis, choices in zip(axes, per_axis, strict=True):
        rows, start = slice(start, start + len(choices)), start + len(choices)
        kind = axis.dimension.kind if axis.dimension else None
        # The axis's own words, in the channel that an operator's cue does not use.
        for pick in axis.picks:
            own = np.maximum(pick.menu.explained(pick.row), pick.menu.hits[pick.row, :, SLOT_CHANNEL])
            menu.hits[rows, :, SLOT_CHANNEL] = np.maximum(menu.hits[rows, :, SLOT_CHANNEL], own)
        menu.mark(
            rows,
            over_time=kind == "time",
            over_regions=kind == "region",
            over_measures=kind is None and len(draft.sides) == 1,
            open_axis=axis.is_open,
            pair=axis.size == 2,
            size=np.log(axis.size) / 3,
        )
    return menu


def part_menu(matches: Matches, draft: Draft, members: Menu) -> Menu:
    """`members` is the menu from which the axis of the share was filled."""
    side, question = draft.sides[0], matches.question
    position = next(
        n for n, found in enumerate(side.table.dimensions) if draft.operate and found.code == draft.operate.axis
    )
    dimension, dim = side.table.dimensions[position], side.dims[position]
    if dimension.kind == "time":
        codes = next(pick.choice.value.codes for pick in draft.picks if pick.dimension == position)
        named = {c.value.codes[0]: c.spans for c in members.choices if len(c.value.codes) == 1}
        offered = list(dict.fromkeys([*(code for code in named if code in codes), *codes[::-1][:_PARTS_OFFERED]]))
        menu = slot_menu(
            [Choice("part", code, named.get(code, ())) for code in offered], matches, side.table, dimension
        )
        titles = [dimension.by_code[code].title for code in offered]
        menu.hits[:, :, SPELLING] = [
            [word.role == "period" and word.text in title for word in question.words] for title in titles
        ]
        menu.mark(
            slice(None), first=[code == max(codes) for code in offered], named_place=[code in named for code in offered]
        )
        return menu
    selected = members_of(dim or Dim(dimension.code), dimension, side.table, question.today)
    rows = [
        row
        for row, choice in enumerate(members.choices)
        if choice.kind in ("member", "default") and choice.value in selected
    ]
    if not rows:
        return slot_menu([Choice("part", code) for code in selected[:_PARTS_OFFERED]], matches, side.table, dimension)
    choices = [members.choices[row]._replace(kind="part") for row in rows]
    return Menu(choices, members.hits[rows], members.features[rows], members.labels[rows], members.title_label)
