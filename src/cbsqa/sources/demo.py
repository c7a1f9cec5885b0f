"""A few small tables with made-up figures, to try cbsqa without CBS."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from cbsqa.sources.tables import Dimension, Fetched, Measure, Member, Observation, Table, TableInfo

_DATE = "2025-01-01T00:00:00"
_YEARS = range(2015, 2025)
_MONTHS = "januari februari maart april mei juni juli augustus september oktober november december"
_PLACES = {
    "PV20": ("Groningen (PV)", 6),
    "PV26": ("Utrecht (PV)", 14),
    "PV27": ("Noord-Holland (PV)", 29),
    "PV28": ("Zuid-Holland (PV)", 37),
    "PV29": ("Zeeland (PV)", 4),
    "GM0363": ("Amsterdam", 9),
    "GM0758": ("Breda", 2),
    "GM0518": ("'s-Gravenhage (gemeente)", 5),
    "GM0599": ("Rotterdam", 6),
    "GM0344": ("Utrecht (gemeente)", 4),
    "GM0193": ("Zwolle", 1),
}


def _members(**titles: str) -> tuple[Member, ...]:
    return tuple(Member(code, title) for code, title in titles.items())


def _periods(monthly: bool) -> Dimension:
    members = []
    for year in _YEARS:
        status = "Voorlopig" if year == _YEARS[-1] else "Definitief"
        months = enumerate(_MONTHS.split(), 1) if monthly else ()
        members += [Member(f"{year}MM{number:02}", f"{year} {name}", status=status) for number, name in months]
        members.append(Member(f"{year}JJ00", str(year), status=status))
    return Dimension("Perioden", "Perioden", "time", tuple(members))


def _wobble(*codes: str) -> int:
    return zlib.crc32(" ".join(codes).encode()) % 10


def _age(period: str) -> int:
    return int(period[:4]) - _YEARS[0]


def _house_price(_: str, region: str, period: str) -> float:
    return 200_000 + 20_000 * _wobble(region) + 25_000 * _age(period)


def _population(_: str, sex: str, region: str, period: str) -> float:
    size = _PLACES[region][1] if region in _PLACES else 170
    return size * (100_000 + 500 * _age(period)) * {"T001038": 100, "3000": 49, "4000": 51}[sex] // 100


def _unemployment(measure: str, period: str) -> float:
    tenths = 65 - 3 * _age(period) + (_wobble(period) if "MM" in period else 5)
    return tenths / 10 if measure == "Percentage" else tenths * 10


_REGIONS = Dimension(
    "RegioS", "Regio's", "region", _members(NL01="Nederland", **{code: place[0] for code, place in _PLACES.items()})
)
_SEXES = Dimension(
    "Geslacht",
    "Geslacht",
    "other",
    _members(T001038="Totaal mannen en vrouwen", **{"3000": "Mannen", "4000": "Vrouwen"}),
)
_FIGURES: dict[Table, Callable[..., float]] = {
    Table(
        TableInfo("DEMO1", "Koopwoningen; gemiddelde verkoopprijzen, regio", "nl", _DATE),
        (Measure("Prijs", "Gemiddelde verkoopprijs", unit="euro"),),
        (_REGIONS, _periods(monthly=False)),
    ): _house_price,
    Table(
        TableInfo("DEMO2", "Bevolking; geslacht en regio", "nl", _DATE),
        (Measure("Bevolking", "Bevolking op 1 januari", unit="aantal"),),
        (_SEXES, _REGIONS, _periods(monthly=False)),
    ): _population,
    Table(
        TableInfo("DEMO3", "Werkloosheid per maand", "nl", _DATE),
        (
            Measure("Percentage", "Werkloosheidspercentage", unit="%"),
            Measure("Werklozen", "Werkloze beroepsbevolking", unit="x 1 000"),
        ),
        (_periods(monthly=True),),
    ): _unemployment,
}
_TABLES = {table.info.id: table for table in _FIGURES}


class DemoSource:
    official = False

    def catalogue(self) -> list[TableInfo]:
        return [table.info for table in _FIGURES]

    def table(self, info: TableInfo) -> Table:
        return _TABLES[info.id]

    def fetch(self, table: Table, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Fetched:
        figure = _FIGURES[_TABLES[table.info.id]]
        cells = product(measures, product(*(members[name] for name in table.dimension)))
        return Fetched([Observation(name, codes, float(figure(name, *codes))) for name, codes in cells], [], _DATE)
