"""Refuses computations that would be statistically meaningless."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from cbsqa.errors import ExpressionError
from cbsqa.execution.hierarchy import Parts, facet_of, measure_parts, member_parts, numeric_class
from cbsqa.execution.refusals import UnsoundError
from cbsqa.execution.selection import Selection, dimension_named
from cbsqa.sexpr.tree import PAIRWISE, Operation
from cbsqa.sources.tables import Dimension, Measure, Member
from cbsqa.sources.units import is_additive, read_unit

ADDING = ("SUM", "PROP")


def collapsed_dimensions(operation: Operation, selections: Sequence[Selection]) -> list[tuple[Selection, Dimension]]:
    """The dimensions that the operator works over. With no axis that is none, unless there is no other choice."""
    if operation.axis:
        return [(selection, dimension_named(selection.table, operation.axis)) for selection in selections]
    if len(selections) == 1 and len(selections[0].measures) > 1:
        return []
    return [(selection, dimension) for selection in selections for dimension in selection.table.dimensions]


def check(operation: Operation, selections: Sequence[Selection]) -> None:
    """Raises UnsoundError with the cause, or ExpressionError if the operator does not fit its operand."""
    collapsed = collapsed_dimensions(operation, selections)
    measures = [selection.table.measure[code] for selection in selections for code in selection.measures]
    _check_shape(operation, selections, collapsed)
    if operation.operator in ADDING and (relative := next((m for m in measures if not is_additive(m)), None)):
        name = f"‘{relative.full_title}’" + (f" ({relative.unit})" if relative.unit else "")
        raise UnsoundError(
            f"{name} is een percentage, index of gemiddelde; die kun je niet optellen.",
            f"{name} is a rate, index or average, which cannot be added up.",
        )
    if not operation.axis:
        _check_units(measures)
        for selection in selections if operation.operator in ADDING else ():
            check_apart(selection.measures, measure_parts(selection.table), selection.table.measure)
    for kind in ("time", "region"):
        chosen = [
            (d, code) for s, d in collapsed if d.kind == kind and d.code not in s.latest for code in s.members[d.code]
        ]
        if (kind == "time" and operation.operator != "SHARE") or operation.operator not in PAIRWISE:
            _check_levels(chosen, per_dimension=len(selections) == 1)
    for selection, dimension in collapsed if operation.operator not in PAIRWISE else ():
        if selection.count(dimension.code) > 1:
            _check_members(dimension, selection.members[dimension.code], operation.operator in ADDING)
            if dimension.kind == "other" and (own := [m for m in measures if re.match(r"(?i)zie |see ", m.unit)]):
                raise UnsoundError(
                    f"De eenheid van ‘{own[0].title}’ verschilt per categorie.",
                    f"The unit of ‘{own[0].title}’ differs from member to member.",
                )
    if len(selections) == 2 and operation.operator in ADDING and selections[0].table is selections[1].table:
        _check_sides_apart(*selections)


def _check_shape(
    operation: Operation, selections: Sequence[Selection], collapsed: list[tuple[Selection, Dimension]]
) -> None:
    if operation.operator == "PROP":
        selection, dimension = collapsed[0]
        if missing := set(operation.part) - set(selection.members[dimension.code]):
            raise ExpressionError(f"PROP asks the share of {min(missing)[:40]!r}, which its VALUE does not select")
        if len(operation.part) == selection.count(dimension.code):
            raise ExpressionError(f"PROP needs more members in {dimension.code} than the part itself")
    elif operation.operator in PAIRWISE:
        counts = {selection.count(dimension.code) for selection, dimension in collapsed}
        if not operation.axis:
            counts = {sum(selection.size for selection in selections) if collapsed else len(selections[0].measures)}
        if counts != {2}:
            raise ExpressionError(f"{operation.operator} compares exactly two figures, not {max(counts - {2})}")


def _check_units(measures: Sequence[Measure]) -> None:
    known = {read_unit(measure.unit).base: measure.unit for measure in measures if measure.unit}
    if len(known) > 1:
        first, second = list(known.values())[:2]
        raise UnsoundError(
            f"De eenheden of basisjaren verschillen: ‘{first}’ en ‘{second}’.",
            f"The units or base years differ: ‘{first}’ and ‘{second}’.",
        )


def _check_levels(chosen: Sequence[tuple[Dimension, str]], per_dimension: bool) -> None:
    first: dict[str, tuple[str, str]] = {}
    for dimension, code in chosen:
        level, title = dimension.levels[code], dimension.by_code[code].title
        other_level, other = (
            first.setdefault(dimension.code if per_dimension else "", (level, title)) if level else ("", "")
        )
        if level and level != other_level:
            kind = (
                ("soorten perioden", "period types") if dimension.kind == "time" else ("regioniveaus", "region levels")
            )
            raise UnsoundError(
                f"‘{other}’ en ‘{title}’ zijn verschillende {kind[0]}; die gaan niet samen in één berekening.",
                f"‘{other}’ and ‘{title}’ are different {kind[1]}, which cannot be mixed in one calculation.",
            )


def check_apart(codes: Sequence[str], parts: Parts, nodes: Mapping[str, Member | Measure]) -> None:
    chosen = set(codes)
    for whole in codes:
        if inside := parts.get(whole, frozenset()) & chosen:
            total, part = nodes[whole].title, nodes[min(inside)].title
            raise UnsoundError(
                f"‘{total}’ is een totaal waar ‘{part}’ al in zit; dat zou dubbel tellen.",
                f"‘{total}’ is a total that already includes ‘{part}’, which would count twice.",
            )


def _check_members(dimension: Dimension, codes: Sequence[str], adding: bool) -> None:
    if dimension.kind == "time":
        return
    check_apart(codes, member_parts(dimension), dimension.by_code)
    if not adding or dimension.kind != "other":
        return
    members = [dimension.by_code[code] for code in codes]
    classes = sorted((found, member) for member in members if (found := numeric_class(member)))
    clashes = [(a, b) for (first, a), (second, b) in pairwise(classes) if first.overlaps(second) and first != second]
    clashes += [(a, b) for a, b in pairwise(filter(facet_of, members)) if facet_of(a) != facet_of(b)]
    clashes += [(a, b) for a, b in pairwise(members) if re.search(r"(?i)interval|marg[ei]", a.title + b.title)]
    if clashes:
        first, second = (member.title for member in clashes[0])
        raise UnsoundError(
            f"‘{first}’ en ‘{second}’ overlappen; optellen zou dubbel tellen.",
            f"‘{first}’ and ‘{second}’ overlap, so a sum would count twice.",
        )


def _check_sides_apart(left: Selection, right: Selection) -> None:
    def touch(first: Sequence[str], second: Sequence[str], parts: Parts) -> bool:
        covered = [set(codes).union(*(parts.get(code, ()) for code in codes)) for codes in (first, second)]
        return bool(covered[0] & covered[1])

    if touch(left.measures, right.measures, measure_parts(left.table)) and all(
        touch(left.members[d.code], right.members[d.code], member_parts(d)) for d in left.table.dimensions
    ):
        raise UnsoundError(
            "Beide kanten van de JOIN overlappen; optellen zou dubbel tellen.",
            "The two sides of the JOIN overlap, so a sum would count twice.",
        )
