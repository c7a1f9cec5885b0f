"""Municipalities that merged within the periods of a result. They keep their code, so their series breaks unseen."""

import re
from collections.abc import Iterator

from cbsqa.execution.result import Result
from cbsqa.sources.periods import periods_of
from cbsqa.sources.tables import Member

# CBS gives this history only in the prose of a member's description.
_MERGER = re.compile(r"(?:herindeling|Opgeheven) per (\d\d)-(\d\d)-(\d{4})")


def mergers(result: Result) -> Iterator[tuple[Member, str]]:
    """Each with the ISO date of its merger."""
    for selection in result.selections:
        periods = [
            period
            for time in selection.table.of_kind("time")
            for code in selection.members[time.code]
            for period in periods_of(code, time.by_code[code].title)[-1:]
        ]
        if not periods:
            continue
        start, end = str(min(own.start for own in periods)), str(max(own.end for own in periods))
        for region in selection.table.of_kind("region"):
            for member in map(region.by_code.__getitem__, selection.members[region.code]):
                days = ("-".join(reversed(parts)) for parts in _MERGER.findall(member.description))
                yield from ((member, day) for day in days if start < day <= end)
