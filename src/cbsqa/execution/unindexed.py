"""What a selection misses because the source added it after the index was built."""

from collections.abc import Iterator, Sequence
from datetime import date

from cbsqa.execution.selection import Selection
from cbsqa.sources.periods import periods_of
from cbsqa.sources.tables import Dimension, Member, Revision
from cbsqa.text import LANGUAGES, Bilingual, listing


def missed_members(asked: Selection, settled: Selection, revision: Revision | None) -> Iterator[Member]:
    """`settled` is `asked` with its latest period decided. Members that were named by code miss nothing."""
    for name, added in revision.added.items() if revision else ():
        if name not in (*asked.latest, *asked.unlisted):
            continue
        indexed, codes = asked.table.dimension[name], settled.members[name]
        levels = {indexed.levels[code] for code in (codes if name in asked.assumed else asked.members[name])}
        alike = [member for member in added.members if added.levels[member.code] in levels]
        if indexed.kind != "time":
            yield from alike
        elif name in asked.latest or _reaches_the_end(indexed, codes):
            last = max(_end(indexed.by_code[code]) for code in codes)
            yield from (member for member in alike if _end(member) > last)


def _end(member: Member) -> date:
    return next((period.end for period in periods_of(member.code, member.title)), date.min)


def _reaches_the_end(dimension: Dimension, codes: Sequence[str]) -> bool:
    return any(next(reversed(listed.values())) in codes for listed in dimension.periods.values())


def update_advice(members: Sequence[Member]) -> Bilingual:
    nl, en = (listing([member.title for member in members], language) for language in LANGUAGES)
    return Bilingual(
        f"Na het bouwen van deze index voegde het CBS toe: {nl}. Dat ontbreekt hier totdat de index is bijgewerkt.",
        f"CBS has added {en} since this index was built. That is left out until the index is updated.",
    )
