"""A table of a test's own making, run through the real executor."""

from datetime import date

from cbsqa.answers.compose import compose
from cbsqa.execution.executor import Executor
from cbsqa.sexpr.parser import parse
from cbsqa.sources.tables import Dimension, Fetched, Measure, Member, Observation, Table, TableInfo


def dimension(*titles, name="Soort", kind="other"):
    """Members m0, m1, ... unless given as `Member`."""
    members = (own if isinstance(own, Member) else Member(f"m{n}", own) for n, own in enumerate(titles))
    return Dimension(name, name, kind, tuple(members))


class SmallTable:
    """Table T with measure M. `cells` maps a tuple of member codes to a value."""

    official = True

    def __init__(self, dimensions, cells, unit="aantal", title="Fietsen"):
        info = TableInfo("T", title, "nl", "2025-01-01T00:00:00")
        self._table, self._cells = Table(info, (Measure("M", title, unit=unit),), tuple(dimensions)), cells

    def table(self, _):
        return self._table

    def fetch(self, table, measures, members):
        wanted = [members[name] for name in table.dimension]
        cells = [
            Observation("M", codes, value if isinstance(value, str) else float(value))
            for codes, value in self._cells.items()
            if all(code in own for code, own in zip(codes, wanted, strict=True))
        ]
        return Fetched(cells, [], table.info.modified)

    def run(self, expression, language="en"):
        return compose(Executor(self, self).run(parse(expression), date(2026, 1, 1)), language, official=True)


def along(values, **options):
    """One dimension, Soort, from titles to values; None is an empty cell."""
    cells = {(f"m{n}",): value for n, value in enumerate(values.values()) if value is not None}
    return SmallTable([dimension(*values)], cells, **options)
