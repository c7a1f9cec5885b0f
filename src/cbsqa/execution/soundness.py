"""Refuses computations that would be statistically meaningless."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations

from cbsqa.errors import ExpressionError
from cbsqa.execution.hierarchy import Node, Parts, divisions_of, measure_parts, member_parts, overlapping
from cbsqa.execution.refusals import UnsoundError
from cbsqa.execution.selection import Selection, dimension_named
from cbsqa.execution.subtotals import MEASURES, Breakdowns
from cbsqa.sexpr.tree import PAIRWISE, Operation
from cbsqa.sources.defaults import default_member, is_version
from cbsqa.sources.periods import periods_of
from cbsqa.sources.tables import Dimension, Measure
from cbsqa.sources.units import base_year, is_additive, read_unit

ADDING = ("SUM", "AVG", "PROP")
_NEEDING_AMOUNTS = ("SUM", "PROP", "SHARE")
_MIXED = {"time": ("soorten perioden", "period types"), "region": ("regioniveaus", "region levels")}

Collapsed = list[tuple[Selection, Dimension]]


def collapsed_dimensions(operation: Operation, selections: Sequence[Selection]) -> Collapsed:
    """The dimensions that the operator works over. With no axis that is none, unless there is no other choice."""
    if operation.axis:
        return [(selection, dimension_named(selection.table, operation.axis)) for selection in selections]
    if len(selections) == 1 and len(selections[0].measures) > 1:
        return []
    return [(selection, dimension) for selection in selections for dimension in selection.table.dimensions]


def added_axes(operation: Operation, selections: Sequence[Selection], selection: Selection) -> list[str]:
    """The axes along which amounts of `selection` are added, and its figures could show a subtotal."""
    if operation.operator not in ADDING or not all(is_additive(selection.table.measure[m]) for m in selection.measures):
        return []
    axes = [
        dimension.code
        for own, dimension in collapsed_dimensions(operation, selections)
        if own is selection and dimension.kind == "other" and selection.count(dimension.code) > 1
        if len(dimension.members) > 2 + bool(default_member(dimension))
    ]
    return [*axes, MEASURES] if not operation.axis and len(selection.measures) > 1 else axes


def check(
    operation: Operation, selections: Sequence[Selection], shown: Sequence[Mapping[str, Breakdowns]] | None = None
) -> None:
    """Raises UnsoundError with the cause, or ExpressionError if the operator does not fit its operand.

    `shown` is what the figures of each selection show along each added axis. Before they are fetched it is None,
    and only what the labels are sure of is refused.
    """
    collapsed = collapsed_dimensions(operation, selections)
    _check_shape(operation, selections, collapsed)
    _check_measures(operation, selections, collapsed)
    _check_levels(operation, collapsed)
    if operation.operator in PAIRWISE:
        return
    adding, guess = operation.operator in ADDING, shown is not None
    for side, selection in enumerate(selections):
        table, found = selection.table, shown[side] if shown else {}
        if adding and not operation.axis:
            measures = [table.measure[code] for code in selection.measures]
            _check_totals(measures, measure_parts(table, False), measure_parts(table, guess), found.get(MEASURES, {}))
            _refuse_overlap(_overlaps(measures, "", found.get(MEASURES, {})), table.measure)
        for dimension in (own for within, own in collapsed if within is selection and selection.count(own.code) > 1):
            members = [dimension.by_code[code] for code in selection.members[dimension.code]]
            sure, likely = member_parts(dimension, False), member_parts(dimension, guess)
            _check_totals(members, sure, likely, found.get(dimension.code, {}), adding)
            if adding:
                _refuse_overlap(_member_overlaps(dimension, members, found.get(dimension.code, {})), dimension.by_code)
    if adding and not operation.axis and len(selections) == 2 and selections[0].table is selections[1].table:
        _check_sides_apart(*selections)


def _check_shape(operation: Operation, selections: Sequence[Selection], collapsed: Collapsed) -> None:
    for selection, dimension in collapsed if operation.axis else ():
        if dimension.code in selection.assumed and len(dimension.members) > 1:
            raise ExpressionError(f"{operation.operator} works over {dimension.code}, so its VALUE needs that DIM")
    if operation.operator == "PROP":
        selection, dimension = collapsed[0]
        if missing := set(operation.part) - set(selection.members[dimension.code]):
            raise ExpressionError(f"PROP asks the share of {min(missing)[:40]!r}, which its VALUE does not select")
        if len(operation.part) == selection.count(dimension.code):
            raise ExpressionError(f"PROP needs more members in {dimension.code} than the part itself")
    elif operation.operator in PAIRWISE:
        if operation.axis:
            counts = {selection.count(dimension.code) for selection, dimension in collapsed}
        else:
            counts = {sum(selection.size for selection in selections) if collapsed else len(selections[0].measures)}
        if counts != {2}:
            raise ExpressionError(f"{operation.operator} compares exactly two figures, not {max(counts - {2})}")


def _check_measures(operation: Operation, selections: Sequence[Selection], collapsed: Collapsed) -> None:
    measures = [selection.table.measure[code] for selection in selections for code in selection.measures]
    if not operation.axis:
        _check_units(selections)
    for measure in measures:
        unit = read_unit(measure.unit)
        unlike_rates = not collapsed and (unit.is_percentage or unit.is_index)
        if operation.operator in _NEEDING_AMOUNTS and not is_additive(measure):
            raise UnsoundError(
                f"{_quoted(measure)} is een percentage, index, gemiddelde of code; een som of aandeel zegt dan niets.",
                f"{_quoted(measure)} is a rate, index, average or code, so a sum or share of it means nothing.",
            )
        if operation.operator == "AVG" and (unlike_rates or unit.is_label):
            raise UnsoundError(
                f"{_quoted(measure)} is niet te middelen: codes en ongelijke percentages of indexen gaan niet samen.",
                f"{_quoted(measure)} cannot be averaged: codes and unlike rates or indices do not combine.",
            )
        if unit.varies and any(d.kind == "other" and s.count(d.code) > 1 for s, d in collapsed):
            raise UnsoundError(
                f"De eenheid van ‘{measure.title}’ verschilt per categorie.",
                f"The unit of ‘{measure.title}’ differs from member to member.",
            )


def _quoted(measure: Measure) -> str:
    return f"‘{measure.full_title}’" + (f" ({measure.unit})" if measure.unit else "")


def _check_units(selections: Sequence[Selection]) -> None:
    units: dict[str, str] = {}
    for selection in selections:
        for measure in map(selection.table.measure.__getitem__, selection.measures):
            unit = measure.unit
            if read_unit(unit).base in ("", "index") and "index" in (unit + measure.full_title).lower():
                unit = base_year(measure.full_title) or base_year(selection.table.info.title) or unit
            if unit:
                units.setdefault(read_unit(unit).base, unit)
    if len(units) > 1:
        first, second, *_ = units.values()
        raise UnsoundError(
            f"De eenheden of basisjaren verschillen: ‘{first}’ en ‘{second}’.",
            f"The units or base years differ: ‘{first}’ and ‘{second}’.",
        )


def _check_levels(operation: Operation, collapsed: Collapsed) -> None:
    """A town may be compared with the country, and a month may be a share of its year; nothing else mixes levels."""
    kinds = () if operation.operator == "SHARE" else ("time",) if operation.operator in PAIRWISE else ("time", "region")
    first: dict[Hashable, tuple[Hashable, str]] = {}
    for selection, dimension in collapsed:
        if dimension.kind not in kinds or dimension.code in selection.latest:
            continue
        # The first region dimension of one side of a join meets the first of the other side.
        place = (dimension.kind, selection.table.of_kind(dimension.kind).index(dimension))
        key, levels = (place, id(selection) if operation.axis else 0), divisions_of(dimension)
        for code in filter(levels.__contains__, selection.members[dimension.code]):
            title = dimension.by_code[code].title
            level, other = first.setdefault(key, (levels[code], title))
            if level != levels[code]:
                nl, en = _MIXED[dimension.kind]
                raise UnsoundError(
                    f"‘{other}’ en ‘{title}’ zijn verschillende {nl}; die gaan niet samen in één berekening.",
                    f"‘{other}’ and ‘{title}’ are different {en}, which cannot be mixed in one calculation.",
                )


def _check_totals(nodes: Sequence[Node], sure: Parts, likely: Parts, shown: Breakdowns, adding: bool = True) -> None:
    """Where the figures show how far a subtotal reaches, they overrule a guess from its title."""
    chosen = {node.code: node for node in nodes}
    for code, whole in chosen.items():
        parts = likely.get(code, frozenset())
        if code in shown:
            parts = frozenset().union(*shown[code])
            parts = parts.union(*(sure.get(own, ()) for own in (code, *parts)))
        if inside := [chosen[own] for own in parts if own in chosen]:
            part = min(inside, key=lambda node: node.code)
            nl, en = (
                ("dat zou dubbel tellen", "which would count twice")
                if adding
                else ("die zijn niet met elkaar te vergelijken", "so the two cannot be ranked or counted together")
            )
            raise UnsoundError(
                f"‘{_name(whole)}’ is een totaal waar ‘{_name(part)}’ al in zit; {nl}.",
                f"‘{_name(whole)}’ is a total that already includes ‘{_name(part)}’, {en}.",
            )


def _name(node: Node) -> str:
    return node.full_title if isinstance(node, Measure) else node.title


def _overlaps(nodes: Sequence[Node], dimension: str, shown: Breakdowns) -> Iterator[tuple[str, str]]:
    yield from overlapping(nodes, dimension)
    for version in filter(is_version, nodes):
        yield from ((version.code, node.code) for node in nodes if _is_other_version(version, node))
    chosen = {node.code for node in nodes}
    for breakdowns in shown.values():
        yield from combinations([min(inside) for codes in breakdowns if (inside := codes & chosen)], 2)


def _is_other_version(version: Node, node: Node) -> bool:
    return node != version and node.path == version.path and (is_version(node) or not isinstance(node, Measure))


def _member_overlaps(dimension: Dimension, members: Sequence[Node], shown: Breakdowns) -> Iterator[tuple[str, str]]:
    if dimension.kind == "time":  # A revised period can be listed twice.
        first: dict[Hashable, str] = {}
        for member in members:
            periods = periods_of(member.code, member.title)
            if periods and periods[0].grain != "other" and first.setdefault(periods, member.code) != member.code:
                yield first[periods], member.code
    elif dimension.kind == "other":
        divisions = divisions_of(dimension)
        one_of_each = {divisions[member.code]: member.code for member in members if member.code in divisions}
        yield from combinations(one_of_each.values(), 2)
        yield from _overlaps(members, dimension.code, shown)


def _refuse_overlap(pairs: Iterator[tuple[str, str]], nodes: Mapping[str, Node]) -> None:
    if pair := next(pairs, None):
        first, second = (_name(nodes[code]) for code in pair)
        raise UnsoundError(
            f"‘{first}’ en ‘{second}’ kunnen overlappen; optellen zou dubbel tellen.",
            f"‘{first}’ and ‘{second}’ can overlap, so a sum would count twice.",
        )


def _check_sides_apart(left: Selection, right: Selection) -> None:
    def touch(first: Sequence[str], second: Sequence[str], parts: Parts) -> bool:
        covered = [set(codes).union(*(parts.get(code, ()) for code in codes)) for codes in (first, second)]
        return bool(covered[0] & covered[1])

    def members_touch(dimension: Dimension) -> bool:
        first, second, divisions = left.members[dimension.code], right.members[dimension.code], divisions_of(dimension)
        crossing = len({divisions[code] for code in (*first, *second) if code in divisions}) > 1
        return crossing or touch(first, second, member_parts(dimension))

    if touch(left.measures, right.measures, measure_parts(left.table)) and all(
        map(members_touch, left.table.dimensions)
    ):
        raise UnsoundError(
            "Beide kanten van de JOIN overlappen; optellen zou dubbel tellen.",
            "The two sides of the JOIN overlap, so a sum would count twice.",
        )
