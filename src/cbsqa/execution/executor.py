"""Runs an expression: validate, check soundness, fetch, compute."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from cbsqa.errors import ExpressionError
from cbsqa.execution import operators, soundness
from cbsqa.execution.hierarchy import parts_by_value
from cbsqa.execution.refusals import NoFigureError, RefusalError
from cbsqa.execution.result import Cell, Figure, Result
from cbsqa.execution.selection import Selection, dimension_named, select
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.sexpr.tree import Expression, Join, Operation, values_of, with_values
from cbsqa.sources.tables import Dimension, Fetched, Source
from cbsqa.text import Bilingual, listing

MAX_CELLS = 50_000
_FIRST_WINDOW = 3
"""Periods in the first request for the latest value: the newest is often still empty."""
_CHECKED_MEMBERS = 60
"""Up to this size a summed dimension is fetched whole, to find subtotals that its titles hide."""


class Executor:
    def __init__(self, graph: KnowledgeGraph, source: Source) -> None:
        self._graph, self._source = graph, source

    def selections(self, expression: Expression, today: date) -> list[Selection]:
        """Validates the expression against the graph; needs no network."""
        selections = [select(value, self._graph.table(value.table), today) for value in values_of(expression)]
        join = expression.operand if isinstance(expression, Operation) else expression
        for key in join.keys if isinstance(join, Join) else ():
            if not any(key in selection.table.dimension or key in selection.measures for selection in selections):
                raise ExpressionError(f"The JOIN key {key[:40]!r} is no dimension or measure of its tables")
        return selections

    def run(self, expression: Expression, today: date) -> Result:
        selections = self.selections(expression, today)
        for selection in selections:
            _check_size(selection)
        summed = None
        if isinstance(expression, Operation):
            soundness.check(expression, selections)
            if expression.axis and len(selections) == 1:
                axis = dimension_named(selections[0].table, expression.axis)
                expression = replace(expression, axis=axis.code)
                summed = axis if expression.operator in soundness.ADDING else None
        settled, fetches = zip(*(self._fetch(selection, summed) for selection in selections), strict=True)
        sides = [_cells(selection, fetched) for selection, fetched in zip(settled, fetches, strict=True)]
        for selection, cells in zip(selections, sides, strict=True):
            if not cells:
                raise self._no_figure(selection)
        final = tuple(map(_without_absent, settled, sides))
        if isinstance(expression, Operation):
            soundness.check(expression, settled)  # The latest period's type is known only now.
        figures = _compute(expression, final, sides)
        used = {id(cell) for figure in figures for cell in figure.cells}
        return Result(
            with_values(expression, tuple(selection.expression for selection in final)),
            final,
            figures,
            unused=[cell for cells in sides for cell in cells if id(cell) not in used],
            missing=sum(selection.size for selection in final) - sum(map(len, sides)),
            absent=sum(
                a.count(name) - b.count(name) for a, b in zip(settled, final, strict=True) for name in a.members
            ),
            requests=[url for fetched in fetches for url in fetched.requests],
            modified={s.table.info.id: fetched.modified for s, fetched in zip(final, fetches, strict=True)},
        )

    def _fetch(self, selection: Selection, summed: Dimension | None) -> tuple[Selection, Fetched]:
        """The cells, and the selection with its latest period settled."""
        table, members = selection.table, dict(selection.members)
        checked = summed and summed.kind == "other" and 3 < len(summed.members) <= _CHECKED_MEMBERS
        if summed and checked and selection.size * len(summed.members) <= MAX_CELLS // 10:
            members[summed.code] = tuple(summed.by_code)
        if not selection.latest:
            fetched = self._source.fetch(table, selection.measures, members)
        else:
            fetched, requests, done = Fetched([], [], table.info.modified), list[str](), 0
            time, candidates = selection.latest[0], members[selection.latest[0]]
            while not _cells(selection, fetched) and done < len(candidates) and done * selection.size <= 4 * MAX_CELLS:
                window = max(1, min(len(candidates) if done else _FIRST_WINDOW, MAX_CELLS // selection.size))
                fetched = self._source.fetch(
                    table, selection.measures, members | {time: candidates[done : done + window]}
                )
                requests, done = requests + fetched.requests, done + window
            fetched = fetched._replace(requests=requests)
            for name in selection.latest:
                present = _present(selection, _cells(selection, fetched), name)
                newest = next((code for code in members[name] if code in present), members[name][0])
                selection = replace(
                    selection, members={**selection.members, name: (newest,)}, latest=selection.latest[1:]
                )
        if summed and checked:
            _check_hidden_subtotals(selection, summed, fetched)
        return selection, fetched

    def _no_figure(self, selection: Selection) -> NoFigureError:
        table = selection.table
        named = [name for name in selection.members if name not in (*selection.assumed, *selection.latest)]
        titles = [table.dimension[name].by_code[selection.members[name][0]].title for name in named]
        asked, exists = (
            ", ".join([table.measure[selection.measures[0]].full_title, *titles]),
            self.periods_with_figures(selection),
        )
        return NoFigureError(
            f"Tabel {table.info.id} heeft geen cijfer voor {asked}. {exists.nl}".strip(),
            f"Table {table.info.id} has no figure for {asked}. {exists.en}".strip(),
        )

    def periods_with_figures(self, selection: Selection) -> Bilingual:
        """Read from the cells, since a listed period can be empty. Says nothing if that would be a large request."""
        for time in selection.table.of_kind("time")[-1:]:
            wider = replace(selection, members={**selection.members, time.code: tuple(time.by_code)}, latest=())
            if 0 < wider.size <= MAX_CELLS:
                cells = _cells(wider, self._source.fetch(wider.table, wider.measures, wider.members))
                if ranges := _period_ranges(time, _present(wider, cells, time.code)):
                    nl, en = (
                        listing([found.nl for found in ranges], "nl"),
                        listing([found.en for found in ranges], "en"),
                    )
                    return Bilingual(f"Er zijn cijfers {nl}.", f"Figures run {en}.")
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


def _check_hidden_subtotals(selection: Selection, dimension: Dimension, fetched: Fetched) -> None:
    axis = selection.table.dimensions.index(dimension)
    slices: dict[object, dict[str, float]] = {}
    for cell in _cells(
        replace(selection, members={**selection.members, dimension.code: tuple(dimension.by_code)}), fetched
    ):
        if isinstance(cell.value, float) and math.isfinite(cell.value):
            key = (cell.measure.code, cell.members[:axis], cell.members[axis + 1 :])
            slices.setdefault(key, {})[cell.members[axis].code] = cell.value
    for values in slices.values():
        soundness.check_apart(selection.members[dimension.code], parts_by_value(values), dimension.by_code)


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
        return operators.joined(expression.keys, passing)
    return list(map(operators.as_figure, passing[0]))


def _period_ranges(dimension: Dimension, present: set[str]) -> list[Bilingual]:
    ranges = []
    for codes in dimension.periods.values():
        own = [code for code in codes.values() if code in present]
        present = present - set(own)
        if titles := [dimension.by_code[code].title for code in own]:
            listed = list(codes.values())
            gaps = listed.index(own[-1]) - listed.index(own[0]) >= len(own)
            nl, en = (" (met hiaten)", " (with gaps)") if gaps else ("", "")
            first, last = titles[0], titles[-1]
            single = Bilingual(f"voor {first}", f"for {first} only")
            ranges.append(
                single
                if first == last
                else Bilingual(f"van {first} tot en met {last}{nl}", f"from {first} to {last}{en}")
            )
    return ranges[:3]
