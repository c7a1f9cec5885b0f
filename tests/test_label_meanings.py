"""What units, numeric classes and member titles are taken to mean."""

import math

import duckdb
import pytest
from small_tables import dimension

from cbsqa.execution.hierarchy import member_parts
from cbsqa.sources.defaults import default_member
from cbsqa.sources.intervals import intervals_in
from cbsqa.sources.tables import Measure, Member
from cbsqa.sources.units import is_additive, read_unit


@pytest.mark.parametrize(
    ("multiplier", "base", "spellings"),
    [
        (1, "", ["aantal", "Aantal", "number", "", "x 1"]),
        (1e3, "", ["x 1 000", "x 1000", "x1000", "x 1,000", "aantal x 1 000", "aantal (x 1 000)"]),
        (1e3, "euro", ["1 000 euro", "x 1 000 euro", "1,000 euros", "euro x 1 000", "duizend euro"]),
        (1e6, "euro", ["mln euro", "mln. euro", "x mln euro", "x 1 mln euro", "million euros", "x 1 000 000 euro"]),
        (1e9, "m3", ["mld m3", "billion m³"]),
        (1, "per 1 000 inwoners", ["per 1 000 inwoners", "aantal per 1 000 inwoners"]),
        (1, "2015=100", ["2015=100", "2015 = 100", "index (2015=100)"]),
        (1, "1900=100", ["1900 = 100"]),
    ],
)
def test_spellings_of_one_unit_agree(multiplier, base, spellings):
    assert {text: read_unit(text)[:2] for text in spellings} == dict.fromkeys(spellings, (multiplier, base))


@pytest.mark.parametrize(
    ("title", "unit", "additive"),
    [
        ("Gemiddelde bevolking", "aantal", True),
        ("Woningen per 1 januari", "aantal", True),
        ("Personen per soort uitkering", "aantal", True),
        ("Totale waarde verkoopprijzen", "mln euro", True),
        ("Werkloosheid", "%", False),
        ("Prijs", "euro/liter", False),
        ("CPI", "2015=100", False),
        ("Leeftijd van de moeder", "jaar", False),
        ("Gem. gestandaardiseerd inkomen", "x 1 000 euro", False),
        ("Afstand tot school", "km", False),
        ("Meest voorkomende postcode", "code", False),
        ("Jaarmutatie CPI", "", False),
        ("Cliënten per 1 000 inwoners", "", False),
    ],
)
def test_only_amounts_are_additive(title, unit, additive):
    assert is_additive(Measure("M", title, unit=unit)) == additive


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("15 tot 25 jaar", [(15, 25)]),
        ("15 t/m 24 jaar", [(15, 25)]),
        ("0 jaar", [(0, 1)]),
        ("65-plussers en 80+", [(65, math.inf), (80, math.inf)]),
        ("100 000 euro of meer", [(100_000, math.inf)]),
        ("950 tot 1 050 kg", [(950, 1050)]),
        ("Tot en met 3 500 kg", [(0, 3501)]),
        ("younger than 14", [(0, 14)]),
        ("between 20 and 30", [(20, 30)]),
        ("From more than 1 MWh to 10 MWh", [(1, 10)]),
        ("16+23 Hout", []),
        ("turnover 2020", []),
    ],
)
def test_numeric_classes(text, found):
    assert list(intervals_in(text)) == found


@pytest.mark.parametrize(
    ("titles", "default"),
    [
        (["Mannen", "Vrouwen", "Totaal"], "Totaal"),
        (["Mannen", "Vrouwen"], None),
        (["Misdrijven, totaal", "Diefstal", "Inbraak"], "Misdrijven, totaal"),
        (["Rundvee (totaal)", "Koeien", "Varkens (totaal)", "Biggen"], None),
        (["Waterkracht", "Totaal windenergie", "Wind op zee"], None),
        (["Ondergrens 95%-interval", "Waarde", "Bovengrens 95%-interval"], "Waarde"),
        (["Gemiddelde/Percentage", "Standaardfout"], "Gemiddelde/Percentage"),
        (["Seizoengecorrigeerd", "Niet-seizoengecorrigeerd"], "Niet-seizoengecorrigeerd"),
        (["15 tot 75 jaar", "15 tot 25 jaar", "25 tot 75 jaar"], "15 tot 75 jaar"),
        (["15 tot 25 jaar", "25 tot 75 jaar"], None),
        (["1 jaar of langer", "4 jaar of langer"], None),
    ],
)
def test_a_default_is_right_or_absent(titles, default):
    assert getattr(default_member(dimension(*titles)), "title", None) == default


def test_the_hamlet_called_nederland_is_not_the_country():
    assert default_member(dimension(Member("WP1000", "Aadorp"), Member("WP2000", "Nederland"), kind="region")) is None


def real_dimensions(engine):
    tables = map(engine.index.graph.table, engine.index.graph.table_ids)
    return [(table, own) for table in tables for own in table.dimensions if own.kind != "time"]


def test_every_real_dimension_has_its_total_as_default_or_none(greedy):
    others, without = set(), set()
    for _, own in real_dimensions(greedy):
        if not (member := default_member(own)):
            without.add(own.code)
        elif not member.title.startswith("Tota"):
            others.add(member.title)
    assert others == {
        "Nederland",
        "15 tot 75 jaar",
        "Particuliere huishoudens",
        "A-U Alle economische activiteiten",
        "000000 Alle bestedingen",
        "Oorspronkelijke, ongecorrigeerde cijfers",
    }
    assert {"Woonplaatsen", "Inkomensbegrippen", "CaribbeanNetherlands", "SoortMutaties"} <= without


def test_no_real_count_is_smaller_than_what_is_taken_to_be_its_part(greedy, shared):
    compared = 0
    for table, own in real_dimensions(greedy):
        counts = [m.code for m in table.measures if is_additive(m) and m.unit and not read_unit(m.unit).base]
        if not counts or own.kind != "other":
            continue
        path = shared / "cbs" / "tables" / table.info.id / "Observations.parquet"
        rest = ", ".join(["Measure", *(name for name in table.dimension if name != own.code)])
        query = f"select list(trim({own.code})), list(Value) from '{path}' where Value is not null and Measure in ?"
        for row in duckdb.execute(f"{query} group by {rest} order by {rest} limit 50", [counts]).fetchall():
            values = dict(zip(*row, strict=True))
            for whole, parts in member_parts(own, False).items():
                for part in parts.intersection(values) if whole in values else ():
                    assert values[part] <= values[whole], (table.info.id, whole, part)
                    compared += 1
    assert compared > 1000


@pytest.mark.parametrize("group", ["80 plussers", "de 65-plussers", "65+", "18-jarigen", "15- tot 25-jarigen"])
def test_onder_before_an_age_group_means_among(group):
    assert intervals_in(f"werklozen onder {group}") == intervals_in(group) != ()
    assert intervals_in("werklozen onder de 25 jaar") == ((0, 25),)
