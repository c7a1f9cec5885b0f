"""Which members or measures contain each other. CBS has no flag for it, so titles, groups and values tell."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

from cbsqa.sources.defaults import default_member, is_total
from cbsqa.sources.intervals import Interval, intervals_in
from cbsqa.sources.tables import Dimension, Measure, Member, Table
from cbsqa.text import fold

Parts = Mapping[str, frozenset[str]]

# The first two-digit division of each section of the standard industrial classification (SBI 2008, NACE 2).
_SECTION_STARTS = dict(
    zip(
        "ABCDEFGHIJKLMNOPQRSTUV",
        (1, 5, 10, 35, 36, 41, 45, 49, 55, 58, 64, 68, 69, 77, 84, 85, 86, 90, 94, 97, 99, 100),
        strict=True,
    )
)
_DIGITS = 8


def facet_of(member: Member) -> str:
    """'Leeftijd' in 'Leeftijd: 15 tot 25 jaar'. Members of two facets count the same people."""
    return member.title.partition(": ")[0] if ": " in member.title else ""


def numeric_class(member: Member | Measure) -> Interval | None:
    found = intervals_in(member.title.rpartition(": ")[2])
    return found[0] if len(found) == 1 else None


def _code_range(title: str, dimension: str) -> Interval | None:
    """The stretch of a classification that a title's leading code covers: '01' covers '011'."""
    if not (match := re.match(r"(?:([A-U])(?:-([A-U]))?|([0-9][0-9.]{0,7})(?:-([0-9]{2}))?) (?=[A-Z])", title)):
        return None
    if match[1]:
        if not re.search(r"(?i)sbi|sic|bedrijf|branch|sector|activit|industr", dimension):
            return None
        after = _SECTION_STARTS[chr(ord(match[2] or match[1]) + 1)]
        return Interval(_SECTION_STARTS[match[1]] * 10 ** (_DIGITS - 2), after * 10 ** (_DIGITS - 2))
    first = match[3].replace(".", "")
    if len(first) >= 5:  # Fixed-width codes pad a parent with zeros.
        first = first[:2] + first[2:].rstrip("0")
    last = match[4] or first
    return Interval(int(first.ljust(_DIGITS, "0")), int(last.ljust(_DIGITS, "9")) + 1)


def _nested(ranges: Mapping[str, Interval]) -> Iterator[tuple[str, str]]:
    ordered = sorted(ranges, key=lambda code: (ranges[code].low, -ranges[code].high))
    for position, outer in enumerate(ordered):
        following = (ordered[later] for later in range(position + 1, len(ordered)))
        for inner in takewhile(lambda code: ranges[code].low < ranges[outer].high, following):  # noqa: B023
            if ranges[outer].contains(ranges[inner]) and ranges[outer] != ranges[inner]:
                yield outer, inner


def _under_subtotals(nodes: Sequence[Member | Measure]) -> Iterator[tuple[str, str]]:
    """A subtotal holds what follows it in its group; if those repeat its name, only as far as they do."""
    for position, total in enumerate(nodes):
        if not is_total(total):
            continue
        following = (nodes[later] for later in range(position + 1, len(nodes)))
        run = list(takewhile(lambda n: n.path[: len(total.path)] == total.path and not is_total(n), following))  # noqa: B023
        names = set(re.findall(r"[a-z]{4,}", fold(total.title))) - {"totaal", "totale", "total"}
        repeats = [number for number, node in enumerate(run) if any(name in fold(node.title) for name in names)]
        yield from ((total.code, node.code) for node in (run[: repeats[-1] + 1] if repeats[:1] == [0] else run))


def _collected(pairs: Iterator[tuple[str, str]]) -> Parts:
    parts = defaultdict(set)
    for whole, part in pairs:
        parts[whole].add(part)
    return {whole: frozenset(found - {whole}) for whole, found in parts.items()}


@lru_cache(maxsize=256)
def member_parts(dimension: Dimension) -> Parts:
    """For each member that is a total or subtotal, the members inside it."""

    def pairs() -> Iterator[tuple[str, str]]:
        members = dimension.members
        if total := default_member(dimension):
            yield from ((total.code, member.code) for member in members)
        if dimension.kind != "other":
            return
        yield from _under_subtotals(members)
        yield from _nested({m.code: found for m in members if (found := _code_range(m.title, dimension.code))})
        classes: dict[str, dict[str, Interval]] = defaultdict(dict)
        groups = defaultdict(list)
        for member in members:
            if found := numeric_class(member):
                classes[facet_of(member)][member.code] = found
            for group in member.path:
                groups[group].append(member.code)
        for ranges in classes.values():
            yield from _nested(ranges)
        yield from ((member.code, code) for member in members for code in groups.get(member.title, ()))

    return _collected(pairs())


@lru_cache(maxsize=256)
def measure_parts(table: Table) -> Parts:
    return _collected(_under_subtotals(table.measures))


def parts_by_value(values: Mapping[str, float]) -> Parts:
    """Subtotals that only the figures betray: a member that equals the sum of two or more directly after it."""
    codes, figures = list(values), list(values.values())
    resolution = 10.0 ** -max((len(repr(figure).rstrip("0").partition(".")[2]) for figure in figures), default=0)
    ends = list(range(1, len(codes) + 1))
    for whole in reversed(range(len(codes))):
        position, total, terms = whole + 1, 0.0, 0
        while position < len(codes) and 0 <= total < figures[whole]:
            total, terms, position = total + figures[position], terms + 1, ends[position]
            rounding = resolution * terms / 2
            # Small figures add up to each other by chance.
            if terms > 1 and abs(total - figures[whole]) <= rounding < figures[whole] / 500:
                ends[whole] = position
                break
    return {code: frozenset(codes[n + 1 : ends[n]]) for n, code in enumerate(codes) if ends[n] > n + 1}
