"""Runs an expression: validate, check soundness, fetch, compute."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from cbsqa.execution import operators, soundness
from cbsqa.execution.refusals import NoFigureError, RefusalError
from cbsqa.execution.result import Cell, Figure, Result
from cbsqa.execution.selection import Selection, dimension_named, join_dimensions, select
from cbsqa.execution.subtotals import Breakdowns, breakdowns_along, with_neighbours
from cbsqa.execution.unindexed import missed_members, update_advice
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.sexpr.tree import Expression, Join, Operation, values_of, with_values
from cbsqa.sources.tables import Dimension, Fetched, Member, Source
from cbsqa.text import LANGUAGES, Bilingual, listing

MAX_CELLS = 50_000
_FIRST_WINDOW = 3
"""Periods in the first request for the latest value: the newest is often still empty."""
_CHECKED_CELLS = 5000
"""Up to this size an added axis is fetched whole, to find subtotals that its titles hide; else one row of it is."""


class _Side(NamedTuple):
    """What one VALUE gave."""

    selection: Selection
    cells: list[Cell]
    fetched: Fetched
    shown: dict[str, Breakdowns]
    missed: list[Member]


class Executor:
    def __init__(self, graph: KnowledgeGraph, source: Source) -> None:
        self._graph, self._source = graph, source

    def selections(self, expression: Expression, today: date) -> list[Selection]:
        """Validates the expression against the graph; needs no network."""
        selections = [select(value, self._graph.table(value.table), today) for value in values_of(expression)]
        operand = expression.operand if isinstance(expression, Operation) else expression
        for key in operand.keys if isinstance(operand, Join) else ():
            join_dimensions(key, [selection.table for selection in selections])
        return selections

    def run(self, expression: Expression, today: date) -> Result:
        selections = self.selections(expression, today)
        for selection in selections:
            _check_size(selection)
        if isinstance(expression, Operation):
            soundness.check(expression, selections)
            if expression.axis and len(selections) == 1:
                expression = replace(expression, axis=dimension_named(selections[0].table, expression.axis).code)
        sides = [
            self._side(
                own, soundness.added_axes(expression, selections, own) if isinstance(expression, Operation) else []
            )
            for own in selections
        ]
        if isinstance(expression, Operation):
            # Only now are the latest period's type and the subtotals in the figures known.
            soundness.check(expression, [side.selection for side in sides], [side.shown for side in sides])
        cells = [side.cells for side in sides]
        final = tuple(_without_absent(side.selection, side.cells) for side in sides)
        figures = _compute(expression, final, cells)
        used = {id(cell) for figure in figures if figure.value is not None for cell in figure.cells}
        return Result(
            with_values(expression, tuple(selection.expression for selection in final)),
            final,
            figures,
            unused=[cell for side in sides for cell in side.cells if id(cell) not in used],
            missing=sum(selection.size for selection in final) - sum(map(len, cells)),
            absent=sum(_member_count(side.selection) for side in sides) - sum(map(_member_count, final)),
            requests=list(dict.fromkeys(url for side in sides for url in side.fetched.requests)),
            modified={side.selection.table.info.id: side.fetched.modified for side in sides},
            unconfirmed=tuple(dict.fromkeys(s.selection.table.info.id for s in sides if s.fetched.unconfirmed)),
            unindexed=tuple(dict.fromkeys(member for side in sides for member in side.missed)),
        )

    def _side(self, asked: Selection, added: Sequence[str]) -> _Side:
        """Members beside the ones that are added come along in the same request, if they are few."""
        wide = with_neighbours(asked, added)
        at_once = wide.size <= _CHECKED_CELLS
        fetched = self._fetch(asked, wide if at_once else asked)
        selection = _with_latest_settled(asked, _cells(asked, fetched)) if asked.latest else asked
        current = replace(selection, table=fetched.revision.table) if fetched.revision else selection
        if not (cells := _cells(current, fetched)):
            raise self._no_figure(asked)
        shown = {}
        for axis in added:
            sample, found = with_neighbours(selection if at_once else _at_largest(selection, cells), [axis]), fetched
            if not at_once:
                found = self._fetch(sample, sample)
                fetched.requests.extend(found.requests)
            shown[axis] = breakdowns_along(axis, _cells(sample, found))
        return _Side(current, cells, fetched, shown, list(missed_members(asked, selection, fetched.revision)))

    def _fetch(self, asked: Selection, wide: Selection) -> Fetched:
        """The cells of `wide`. For a latest period, those of the newest periods in which `asked` has any."""
        if not asked.latest:
            return self._source.fetch(wide.table, wide.measures, wide.members)
        time, most = asked.latest[0], max(1, MAX_CELLS // wide.size)
        candidates, requests, window = asked.members[time][: 4 * most], list[str](), min(_FIRST_WINDOW, most)
        unconfirmed = False
        while True:
            fetched = self._source.fetch(wide.table, wide.measures, {**wide.members, time: candidates[:window]})
            requests += fetched.requests
            unconfirmed |= fetched.unconfirmed
            candidates, window = candidates[window:], most
            if not candidates or _cells(asked, fetched):
                return fetched._replace(requests=requests, unconfirmed=unconfirmed)

    def _no_figure(self, selection: Selection) -> NoFigureError:
        table, exists = selection.table, self.periods_with_figures(selection)
        named = [name for name in selection.members if name not in (*selection.assumed, *selection.latest)]
        named = [name for name in named if not selection.is_plain_total(name)]
        titles = [
            [table.measure[code].full_title for code in selection.measures],
            *([table.dimension[name].by_code[code].title for code in selection.members[name]] for name in named),
        ]
        nl, en = (", ".join(listing(own, language, most=3) for own in titles) for language in LANGUAGES)
        return NoFigureError(
            f"Tabel {table.info.id} heeft geen cijfer voor {nl}. {exists.nl}".strip(),
            f"Table {table.info.id} has no figure for {en}. {exists.en}".strip(),
        )

    def periods_with_figures(self, selection: Selection) -> Bilingual:
        """Read from the cells, since a listed period can be empty. Says nothing if that would be a large request."""
        for time in selection.table.of_kind("time")[-1:]:
            wider = replace(selection, members={**selection.members, time.code: tuple(time.by_code)}, latest=())
            if 0 < wider.size <= MAX_CELLS:
                fetched = self._source.fetch(wider.table, wider.measures, wider.members)
                if ranges := _period_ranges(time, _present(wider, _cells(wider, fetched), time.code)):
                    nl, en = (listing([own.say(language) for own in ranges], language) for language in LANGUAGES)
                    added = fetched.revision and fetched.revision.added.get(time.code)
                    advice = update_advice(added.members) if added else Bilingual("", "")
                    return Bilingual(
                        f"Er zijn cijfers {nl}. {advice.nl}".strip(), f"Figures run {en}. {advice.en}".strip()
                    )
        return Bilingual("", "")


def _check_size(selection: Selection) -> None:
    for name, codes in selection.members.items():
        if not codes:
            table, title = selection.table.info.id, selection.table.dimension[name].title
            raise NoFigureError(
                f"Tabel {table} heeft in ‘{title}’ niets dat aan de selectie voldoet.",
                f"Table {table} has nothing in ‘{title}’ that fits the selection.",
            )
    if selection.size > MAX_CELLS:
        raise RefusalError(
            f"De selectie telt {selection.size} cellen; de grens is {MAX_CELLS}. Kies minder perioden of categorieën.",
            f"The selection has {selection.size} cells; the limit is {MAX_CELLS}. Choose fewer periods or members.",
        )


def _cells(selection: Selection, fetched: Fetched) -> list[Cell]:
    """The observations that the selection covers, in the order in which it lists them."""
    table = selection.table
    orders = [{code: n for n, code in enumerate(codes)} for codes in (selection.measures, *selection.members.values())]
    lookups = [dimension.by_code for dimension in table.dimensions]
    placed = {}
    for measure, codes, value in fetched.observations:
        place = tuple(order.get(code, -1) for order, code in zip(orders, (measure, *codes), strict=True))
        if -1 not in place:
            placed[place] = Cell(table, table.measure[measure], tuple(map(dict.__getitem__, lookups, codes)), value)
    return [placed[place] for place in sorted(placed)]


def _present(selection: Selection, cells: Sequence[Cell], dimension: str) -> set[str]:
    axis = list(selection.members).index(dimension)
    return {cell.members[axis].code for cell in cells}


def _without_absent(selection: Selection, cells: Sequence[Cell]) -> Selection:
    members = dict(selection.members)
    for name in selection.unlisted:
        members[name] = tuple(filter(_present(selection, cells, name).__contains__, members[name]))
    return replace(selection, members=members)


def _member_count(selection: Selection) -> int:
    return sum(map(len, selection.members.values()))


def _with_latest_settled(selection: Selection, cells: Sequence[Cell]) -> Selection:
    members = dict(selection.members)
    for name in selection.latest:
        present = _present(selection, cells, name)
        members[name] = (next(filter(present.__contains__, members[name]), members[name][0]),)
    return replace(selection, members=members, latest=())


def _at_largest(selection: Selection, cells: Sequence[Cell]) -> Selection:
    cell = max(cells, key=lambda own: 0 if isinstance(own.value, str) else own.value)
    members = {name: (member.code,) for name, member in zip(selection.members, cell.members, strict=True)}
    return replace(selection, measures=(cell.measure.code,), members=members)


def _compute(expression: Expression, selections: Sequence[Selection], sides: Sequence[list[Cell]]) -> list[Figure]:
    if isinstance(expression, Operation):
        if figures := operators.apply(expression, selections, sides):
            return figures
        raise NoFigureError(
            "Een cijfer dat de berekening nodig heeft, ontbreekt of voldoet niet aan de voorwaarde.",
            "A figure that the calculation needs is missing or does not meet the condition.",
        )
    passing = [
        [c for c in cells if operators.passes(c, s.comparison)] for s, cells in zip(selections, sides, strict=True)
    ]
    if isinstance(expression, Join):
        return operators.joined(expression.keys, selections, passing)
    return list(map(operators.as_figure, passing[0]))


def _period_ranges(dimension: Dimension, present: set[str]) -> list[Bilingual]:
    """The first and last period with a figure, for each of the widest three types."""
    ranges = []
    for periods in dimension.periods.values():
        listed = list(periods.values())
        if not (own := [code for code in listed if code in present]):
            continue
        present = present - set(own)
        first, last = dimension.by_code[own[0]].title, dimension.by_code[own[-1]].title
        gaps = listed.index(own[-1]) - listed.index(own[0]) >= len(own)
        nl, en = (" (met hiaten)", " (with gaps)") if gaps else ("", "")
        if first == last:
            ranges.append(Bilingual(f"voor {first}", f"for {first} only"))
        else:
            ranges.append(Bilingual(f"van {first} tot en met {last}{nl}", f"from {first} to {last}{en}"))
    return ranges[:3]
