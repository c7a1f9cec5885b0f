"""Which members or measures contain each other. CBS has no flag for it, so their titles and groups must tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise, takewhile

from cbsqa.sources.defaults import default_member, is_total, is_version
from cbsqa.sources.intervals import Interval, class_subject, intervals_in
from cbsqa.sources.tables import Dimension, Measure, Member, Table
from cbsqa.text import fold

Node = Member | Measure
Parts = Mapping[str, frozenset[str]]
Pairs = Iterator[tuple[str, str]]
"""The codes of a whole and of one of its parts."""
Stretches = list[tuple[Interval, str]]

# The first two-digit division of each section of the standard industrial classification (SBI 2008, NACE 2).
_SECTION_STARTS = dict(
    zip(
        "ABCDEFGHIJKLMNOPQRSTUV",
        (1, 5, 10, 35, 36, 41, 45, 49, 55, 58, 64, 68, 69, 77, 84, 85, 86, 90, 94, 97, 99, 100),
        strict=True,
    )
)
_HAS_SECTIONS = re.compile(r"(?i)sbi|sic|bedrijf|branch|sector|activit|industr|prodcom|cpa")
_DIGITS = 8
_CODE = r"(?:[A-U](?:-[A-U])?|[0-9][0-9.]{0,7}(?:[-/][0-9]{2,4})?)"
_LEADING_CODES = re.compile(rf"({_CODE}(?:(?:\+|, ){_CODE})*) (?!(?:Tot?|Jaar|Years?)\b)(?=[A-Z])")
_REMAINDER = re.compile(r"onbekend|niet in te delen|^overige?$|^other$|unknown|not (to be )?classif")
_ABROAD = re.compile(r"(het )?buitenland.*|abroad|rest of the world")
_CONTINENT = re.compile(r"(buiten |outside )?(europ[ae]|afri[kc]a|ameri[kc]a|azie|asia|oceani[ae])")
_BLOC = re.compile(
    r"(?:niet-|non-)?(?:(?:eu|europese unie|european union)\b(.*)|(euro(?:zone|gebied| area)|oe(?:so|cd)))"
)


def numeric_class(member: Node) -> Interval | None:
    found = () if _LEADING_CODES.match(member.title) else intervals_in(member.title.rpartition(": ")[2])
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=256)
def levels_of(dimension: Dimension) -> Mapping[str, str | None]:
    """Region levels and period types, with a running year such as '2026 januari-april' apart from whole years."""
    return {**dimension.levels, **dict.fromkeys(dimension.periods.get("other", {}).values(), "other")}


@lru_cache(maxsize=256)
def divisions_of(dimension: Dimension) -> Mapping[str, Hashable]:
    """The way of dividing the total that each member belongs to. Members of two divisions count the same things.

    A member that is absent, such as 'unknown', goes with any division.
    """
    if dimension.kind == "time":
        return {code: level for code, level in levels_of(dimension).items() if level}
    titles = {member: fold(member.title) for member in dimension.members}
    if dimension.kind == "region":
        placed = (m for m, title in titles.items() if not (_ABROAD.fullmatch(title) or _is_remainder(title)))
        return {member.code: dimension.levels[member.code] for member in placed}
    titles = {member: title for member, title in titles.items() if not _is_remainder(title)}
    if re.search(r"(?i)kenmerk|characteristic", dimension.code + dimension.title):
        return {m.code: (m.path or _facet(m), _is_quantile(m), not m.path and not numeric_class(m)) for m in titles}
    groupings = {member.code: _country_grouping(title) for member, title in titles.items()}
    if any(groupings.values()):
        # CBS leaves the Netherlands out of its groups of countries.
        return {m.code: groupings[m.code] for m, title in titles.items() if title not in ("nederland", "netherlands")}
    facets = Counter(map(_facet, titles))
    return {m.code: (_facet(m), _is_quantile(m)) for m in titles if _facet(m) and facets[_facet(m)] > 1}


def _is_remainder(title: str) -> bool:
    return bool(_REMAINDER.search(title)) and not title.startswith(("nederland,", "netherlands,"))


def _facet(member: Member) -> str:
    """'Leeftijd' in 'Leeftijd: 15 tot 25 jaar'."""
    return member.title.partition(": ")[0] if ": " in member.title else ""


def _is_quantile(member: Member) -> bool:
    return bool(re.search(r"%[- ]gro[eu]p", member.title))


def _country_grouping(title: str) -> str:
    name = re.sub(r"^totaa?l | \(excl.*", "", title)
    if bloc := _BLOC.fullmatch(name):
        return bloc[2] or f"eu{bloc[1]}"
    return "continent" if _CONTINENT.fullmatch(name) else ""


def _leading_codes(title: str) -> list[tuple[str, str]]:
    """The first and last code of each stretch that a title starts with: '24-30, 33 Metalektro' has two."""
    codes = re.split(r"\+|, ", match[1]) if (match := _LEADING_CODES.match(title)) else []
    return [(ends[0], ends[-1]) for ends in (re.split("[-/]", code.replace(".", "")) for code in codes)]


def _stretch(first: str, last: str, padded: bool) -> Interval:
    """What a code covers in its classification: '01' covers '011', and section 'A' covers '01'."""
    if not first.isdecimal():
        divisions = _SECTION_STARTS[first], _SECTION_STARTS[chr(ord(last) + 1)]
        return Interval(*(division * 10 ** (_DIGITS - 2) for division in divisions))
    # Fixed-width codes pad a parent with zeros.
    if len(last) >= 5:
        last = last[:2] + last[2:].rstrip("0")
    elif padded:
        last = last.rstrip("0")
    return Interval(int(first.ljust(_DIGITS, "0")), int(last.ljust(_DIGITS, "9")) + 1)


def _scales(nodes: Sequence[Node], sections: bool) -> Iterable[Stretches]:
    """The stretches that nodes cover, one list for each scale on which they can be compared, outermost first."""
    coded = [(*ends, node.code) for node in nodes for ends in _leading_codes(node.title)]
    coded = [own for own in coded if sections or own[0].isdecimal()]
    padded = {len(first) for first, _, _ in coded} == {4}
    scales: dict[Hashable, Stretches] = defaultdict(list)
    scales["codes"] = [(_stretch(first, last, padded), code) for first, last, code in coded]
    for node in nodes:
        if found := numeric_class(node):
            group = node.path if isinstance(node, Measure) else ()
            scales[group, class_subject(node.title)].append((found, node.code))
    return (sorted(own, key=lambda pair: (pair[0].low, -pair[0].high)) for own in scales.values())


def overlapping(nodes: Sequence[Node], dimension: str = "") -> Pairs:
    """Classes or coded branches that share a stretch, such as '15 tot 25 jaar' and '20 tot 30 jaar'."""
    for stretches in _scales(nodes, bool(_HAS_SECTIONS.search(dimension))):
        for (first, one), (second, other) in pairwise(stretches):
            if first.overlaps(second) and first != second:
                yield one, other


def _nested(stretches: Stretches) -> Pairs:
    pieces = Counter(code for _, code in stretches)
    still_open: Stretches = []
    for stretch, code in stretches:
        still_open = [pair for pair in still_open if pair[0].high > stretch.low]
        for outer, whole in still_open:
            if outer == stretch and pieces[whole] != pieces[code]:  # '16+23' and '16'.
                yield (whole, code) if pieces[whole] > pieces[code] else (code, whole)
            elif outer != stretch and outer.contains(stretch):
                yield whole, code
        still_open.append((stretch, code))


def _following(nodes: Sequence[Node], position: int) -> Iterator[Node]:
    return (nodes[later] for later in range(position + 1, len(nodes)))


def _under_subtotal(total: Node, following: Iterator[Node], guess: bool) -> list[Node]:
    """What follows a subtotal and repeats its name or lies in its own group; at a guess, all up to the next one."""

    def in_reach(node: Node) -> bool:
        deeper = len(node.path) > len(total.path)
        return node.path[: len(total.path)] == total.path and (deeper or not is_total(node))

    run = list(takewhile(in_reach, following))
    title = fold(total.title.rpartition(": ")[2])
    names = [word[:8] for word in re.findall(r"[a-z]{4,}", title) if not word.startswith("tota")]
    if not names:
        return run if guess or total.path else []
    repeats = [number for number, node in enumerate(run) if names[-1] in fold(node.title)]
    if repeats[:1] == [0]:
        return run[: repeats[-1] + 1]
    return run if guess else [run[number] for number in repeats]


def _by_title(nodes: Sequence[Node], guess: bool) -> Pairs:
    for position, whole in enumerate(nodes):
        if re.match(r"(?i)totaa?l,? \(?ex(cl|\.)", whole.title):
            kept = (node for node in nodes if fold(node.title).partition(",")[0] not in fold(whole.title))
            yield from ((whole.code, node.code) for node in kept if guess)
        elif is_total(whole):
            yield from ((whole.code, node.code) for node in _under_subtotal(whole, _following(nodes, position), guess))
        # 'Werknemer met vaste arbeidsrelatie' narrows the 'Werknemer' before it.
        narrowed = tuple(whole.title + link for link in (", ", ": ", " met ", " zonder ", " with ", " without "))
        for node in _following(nodes, position):
            if not node.title.startswith(narrowed):
                break
            yield whole.code, node.code


def _by_group(members: Sequence[Member]) -> Pairs:
    """A member holds the group that is named after it."""

    def name(title: str) -> str:
        return re.sub(r"^(subsectoren|subsectors( of)?|onderverdeling|breakdown of|totaal|total) ", "", fold(title))

    groups = defaultdict(list)
    for member in members:
        for group in member.path:
            groups[name(group)].append(member.code)
    return ((member.code, code) for member in members for code in groups.get(name(member.title), ()))


def _under_grand_total(dimension: Dimension) -> Pairs:
    if not (total := default_member(dimension)):
        return
    domestic = re.search(r"(?i)binnenland|domestic|^nederland$|netherlands$", total.title)
    for member in dimension.members:
        title = fold(member.title)
        beside = (
            _ABROAD.fullmatch(title) or dimension.levels[member.code] == "country" or title.startswith("nederland,")
        )
        if not (domestic and beside) and not (is_version(member) and not is_total(total)):
            yield total.code, member.code


def _collected(*found: Pairs) -> Parts:
    parts = defaultdict(set)
    for whole, part in chain(*found):
        if whole != part:
            parts[whole].add(part)
    return {whole: frozenset(inside) for whole, inside in parts.items()}


@lru_cache(maxsize=256)
def member_parts(dimension: Dimension, guess: bool = True) -> Parts:
    """For each total or subtotal, the members inside it. Without `guess`, only those of which the labels are sure."""
    members = dimension.members
    if dimension.kind == "region":
        widest = (m for m in members if not dimension.levels[m.code] and fold(m.title).startswith("nederland,"))
        return _collected(_under_grand_total(dimension), ((w.code, m.code) for w in widest for m in members))
    if dimension.kind == "time":
        return {}
    total = default_member(dimension)
    found = chain(
        _by_title(members, guess),
        _by_group(members),
        *map(_nested, _scales(members, bool(_HAS_SECTIONS.search(dimension.code)))),
    )
    below = ((whole, part) for whole, part in found if not total or total.code not in (whole, part))
    return _collected(_under_grand_total(dimension), below)


@lru_cache(maxsize=256)
def measure_parts(table: Table, guess: bool = True) -> Parts:
    return _collected(_by_title(table.measures, guess), *map(_nested, _scales(table.measures, sections=False)))
