"""What may and may not be added, ranked or compared; and the repairs of generated expressions."""

from datetime import date

import pytest
from small_tables import SmallTable, along, dimension

from cbsqa.execution.refusals import UnsoundError
from cbsqa.execution.repair import repaired
from cbsqa.execution.subtotals import breakdowns
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Operation, values_of
from cbsqa.sources.tables import Member

TOTAL, OVERLAP, LEVELS, PERIODS = "already includes", "can overlap", "region levels", "period types"
RATE, UNITS = "means nothing", "units or base years differ"


def over(engine, operator, table, measure, name, *titles, rest=""):
    """An operator over members that are given by title."""
    codes = {member.title: member.code for member in engine.index.graph.table(table).dimension[name].members}
    members = " ".join(codes[title] for title in titles)
    return f"({operator} ({name}) (VALUE {table} (MSR ({measure})) (DIM {name} ({members})) {rest}))"


PEOPLE = ("03759ned", "M000352")
DISTRICTS = ("84799NED", "AantalInwoners_5", "WijkenEnBuurten")
POWER = ("82610NED", "M002264_1", "BronTechniek")
JOBS = ("83583NED", "BanenVanWerknemersInDecember_1", "BedrijfstakkenBranchesSBI2008")
TRADE = ("85429NED", "D001636", "Landen")
HOMES = ("83910ENG", "NumberOfDwellingsSold_4", "TypeOfDwelling")
WORKERS = ("82070ENG", "EmployedLabourForceInternatDef_1", "PersonalCharacteristics")
CARE = ("83262NED", "WmoClienten_1", "KenmerkenVanPersonen")
BANKRUPT = ("82242NED", "M001327", "Perioden")
BONAIRE = "(DIM CaribbeanNetherlands (GM9001))"


@pytest.mark.parametrize(
    ("operator", "where", "titles", "cause"),
    [
        ("SUM", (*PEOPLE, "Geslacht"), ("Totaal mannen en vrouwen", "Mannen"), TOTAL),
        ("AVG", (*PEOPLE, "Geslacht"), ("Totaal mannen en vrouwen", "Mannen"), TOTAL),
        ("MAX", (*PEOPLE, "Geslacht"), ("Totaal mannen en vrouwen", "Mannen"), "cannot be ranked"),
        ("SUM", (*PEOPLE, "Leeftijd"), ("95 jaar of ouder", "97 jaar"), TOTAL),
        ("SUM", POWER, ("Totaal windenergie", "Windenergie op zee"), TOTAL),
        ("SUM", POWER, ("Totaal biomassa", "Afvalverbrandingsinstallaties"), TOTAL),
        ("SUM", POWER, ("Totaal biomassa", "Overig biogas"), TOTAL),
        ("SUM", JOBS, ("C Industrie", "11 Drankenindustrie"), TOTAL),
        ("SUM", HOMES, ("Single-family dwelling", "Corner house"), TOTAL),
        ("AVG", HOMES, ("Single-family dwelling", "Corner house"), TOTAL),
        ("SUM", TRADE, ("EU (exclusief Nederland)", "België"), OVERLAP),
        ("SUM", TRADE, ("Niet-EU", "Azië"), OVERLAP),
        ("SUM", WORKERS, ("Military", "Has one job"), OVERLAP),
        ("SUM", CARE, ("Leeftijd: 30 tot 45 jaar", "10 000 tot 15 000 euro"), OVERLAP),
        ("SUM", (*PEOPLE, "RegioS"), ("Nederland", "Zeeland (PV)"), LEVELS),
        ("MIN", (*PEOPLE, "RegioS"), ("Zeeland (PV)", "Amsterdam"), LEVELS),
        ("SUM", DISTRICTS, ("Wijk 00 Annen", "Eext"), LEVELS),
        ("SUM", BANKRUPT, ("2020", "2021 1e kwartaal"), PERIODS),
        ("MAX", BANKRUPT, ("2021 januari", "2021 1e kwartaal"), PERIODS),
        ("CHANGE", BANKRUPT, ("2020", "2021 januari"), PERIODS),
        ("CHANGE", ("85429NED", "D001636", "Perioden"), ("2025", "2026 januari-april"), PERIODS),
        ("SUM", ("83625NED", "M001534", "RegioS"), ("Breda", "Zwolle"), RATE),
        ("SHARE", ("83625NED", "M001534", "RegioS"), ("Breda", "Nederland"), RATE),
        ("SUM", ("85773NED", "M001505_2", "Perioden"), ("2020", "2021"), RATE),
        ("SUM", ("80590ned", "M004210", "Perioden"), ("2020", "2021"), RATE),
    ],
)
def test_unsound_members_are_refused_with_the_cause(greedy, operator, where, titles, cause):
    answer = greedy.run(over(greedy, operator, *where, *titles, rest=BONAIRE * (where == WORKERS)), language="en")
    assert (answer.status, answer.value, answer.cells) == ("no_answer", None, [])
    assert cause in answer.reason


@pytest.mark.parametrize(
    ("operator", "where", "titles"),
    [
        ("SUM", POWER, ("Totaal windenergie", "Zonnestroom", "Totaal biomassa")),
        ("SUM", JOBS, ("A Landbouw, bosbouw en visserij", "10-12 Voedings-, genotmiddelenindustrie")),
        ("SUM", HOMES, ("Single-family dwelling", "Apartment")),
        ("SUM", WORKERS, ("Craftsmen", "Office workers", "Not classifiable")),
        ("SUM", WORKERS, ("Gross monthly income 0 to 501 dollar", "Gross monthly inc. 5001 to 10001 dollar")),
        ("SUM", BANKRUPT, ("2021 januari", "2021 maart")),
        ("SHARE", BANKRUPT, ("2021 januari", "2021")),
        ("SHARE", (*PEOPLE, "RegioS"), ("Amsterdam", "Nederland")),
        ("DIFF", ("83625NED", "M001534", "RegioS"), ("Nederland", "Breda")),
    ],
)
def test_sound_members_are_not_refused(greedy, operator, where, titles):
    answer = greedy.run(over(greedy, operator, *where, *titles, rest=BONAIRE * (where == WORKERS)))
    assert answer.status == "answer", answer.reason
    assert len(answer.cells) == len(titles)


def join(left, right, key="Perioden"):
    return f"(JOIN ({key}) (VALUE {left}) (VALUE {right}))"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("(SUM () (VALUE 84799NED (MSR (AantalInwoners_5 Mannen_6))))", TOTAL),
        ("(SUM () (VALUE 84799NED (MSR (AantalInwoners_5 Mannen_6)) (DIM WijkenEnBuurten (BU16800000))))", TOTAL),
        ("(SUM () (VALUE 84799NED (MSR (Mannen_6 k_0Tot15Jaar_8))))", OVERLAP),
        ("(SUM () (VALUE 80590ned (MSR (3000800_2 D001875))))", OVERLAP),
        ("(SUM () (VALUE 85773NED (MSR (M001532_2 M001535))))", UNITS),
        ("(AVG () (VALUE 80590ned (MSR (M004210 M006335))))", "cannot be averaged"),
        ("(SUM (Perioden) (VALUE 85773NED (MSR (M001532_2)) (DIM Perioden ())))", PERIODS),
        (f"(AVG () {join('85773NED (MSR (M001505_2))', '83910ENG (MSR (PriceIndexPurchasePrices_1))')})", UNITS),
        (f"(SUM () {join('85773NED (MSR (M001532_2))', '85773NED (MSR (M001532_2))')})", "sides of the JOIN overlap"),
        (f"(SUM () {join('85792NED (MSR (M001532_2))', '85792NED (MSR (M001532_2)) (DIM RegioS (PV20))')})", LEVELS),
        (
            "(DIFF (MineraleBrandstoffenEnChemie) (VALUE 81261ned (MSR (Invoerhoeveelheid_2)) "
            "(DIM MineraleBrandstoffenEnChemie (A032481 A032482))))",
            "differs from member to member",
        ),
    ],
)
def test_unsound_measures_and_joins_are_refused_with_the_cause(greedy, expression, cause):
    assert cause in greedy.run(expression, language="en").reason


def test_a_large_sum_is_checked_on_one_row(greedy):
    value = "(VALUE 84799NED (MSR ({})) (DIM WijkenEnBuurten ((LEVEL municipality))))"
    assert TOTAL in greedy.run(f"(SUM () {value.format('AantalInwoners_5 Vrouwen_7')})", language="en").reason
    assert len(greedy.run(f"(SUM () {value.format('Mannen_6 Vrouwen_7')})").rows) == 355


def test_multipliers_are_applied_before_adding(greedy):
    year = "(DIM Perioden (2020JJ00))"
    sides = f"82235NED (MSR (D002968)) {year}", f"83474NED (MSR (Immigratie_4)) {year}"
    answer = greedy.run(f"(SUM () {join(*sides)})")
    thousands, ones = answer.cells
    assert (thousands.unit, ones.unit, answer.unit) == ("x 1 000", "aantal", "x 1 000")
    assert answer.value == pytest.approx(thousands.value + ones.value / 1000)


def test_a_sum_of_stocks_over_time_says_so(demo):
    answer = demo.run("(SUM (Perioden) (VALUE DEMO2 (MSR (Bevolking)) (DIM Perioden ())))", language="en")
    assert "counts at one moment" in answer.notes[0]


def summed(table, *members):
    return table.run(f"(SUM (Soort) (VALUE T (MSR (M)) (DIM Soort ({' '.join(members)}))))").value


def test_the_figures_overrule_a_guess_from_the_title():
    values = {"Gebouwen": 9000, "Totaal vervoer": 5000, "Treinen": 2000, "Schepen": 3000, "Computers": 700}
    assert summed(along(values), "m1", "m4") == 5700
    for table, part in ((along(values), "m3"), (along(values | {"Schepen": None}), "m4")):
        with pytest.raises(UnsoundError, match=TOTAL):
            summed(table, "m1", part)


@pytest.mark.parametrize(
    "titles",
    [
        ("15 tot 25 jaar", "20 tot 30 jaar"),
        ("26-28 Elektrotechniek", "28-30 Machines en transport"),
        ("16+23 Hout en bouwmaterialen", "23 Bouwmaterialen"),
        ("1000 Voedingsmiddelen", "1300 Vis"),
        ("Werknemer", "Werknemer met vaste arbeidsrelatie"),
        ("Waarde", "Ondergrens 95%-interval"),
        ("Oorspronkelijke, ongecorrigeerde cijfers", "Seizoengecorrigeerde cijfers"),
        ("Europese Unie: EU-15", "Europese Unie: EU-28"),
    ],
)
def test_titles_that_overlap_are_not_added(titles):
    with pytest.raises(UnsoundError, match="twice"):
        summed(along(dict.fromkeys(titles, 1)), "m0", "m1")


@pytest.mark.parametrize(
    "titles",
    [
        ("Trekker tot 40 000 kg", "Vrachtauto tot 7 000 kg"),
        ("Auto's tot 650 kg", "Auto's 950 tot 1 050 kg"),
        ("6 tot 12 maanden", "1 jaar of langer"),
        ("16+23 Hout en bouwmaterialen", "17-18 Papier"),
        ("200 000 tot 500 000 euro", "1 miljoen euro of meer"),
        ("Guinee", "Guinee-Bissau"),
        ("Afrika", "Azië"),
        ("EU (exclusief Nederland)", "Niet-EU"),
        ("Europa (exclusief Nederland)", "Nederland"),
        ("Totale binnenlandse sectoren", "Buitenland"),
    ],
)
def test_titles_that_only_look_alike_are_added(titles):
    assert summed(along(dict.fromkeys(titles, 1)), "m0", "m1") == 2


def test_a_revised_period_is_not_added_to_itself():
    periods = Member("2015JJ00", "2015"), Member("2015JJ01", "2015 na revisie")
    table = SmallTable([dimension(*periods, kind="time")], {(period.code,): 1 for period in periods})
    with pytest.raises(UnsoundError, match=OVERLAP):
        summed(table)


def test_breakdowns_allow_for_rounding_but_not_for_chance():
    assert breakdowns({"all": 10001, "a": 4000, "b": 6000, "c": 3000, "d": 7001}) == {"all": [{"a", "b"}, {"c", "d"}]}
    assert breakdowns({"all": 10, "a": 4, "b": 6}) == {}


def repair(engine, text):
    expression = parse(text)
    return repaired(expression, engine.executor.selections(expression, date(2026, 1, 1))[0])


def population(selector, dim, measure="DEMO2 (MSR (Bevolking))"):
    return f"({selector} (VALUE {measure} (DIM {dim})))"


PRICE = "DEMO1 (MSR (Prijs))"
TOWNS = ("GM0363", "GM0758", "GM0518", "GM0599", "GM0344", "GM0193")


@pytest.mark.parametrize(
    ("expression", "operator", "members"),
    [
        (population("SUM (Geslacht)", "Geslacht ()"), None, ("T001038",)),
        (population("SUM (RegioS)", "RegioS ()"), None, ("NL01",)),
        (population("SUM (RegioS)", "RegioS (NL01 PV20 PV29)"), "SUM", ("PV20", "PV29")),
        (population("SUM (RegioS)", "RegioS ((EXCEPT PV29))"), "SUM", ("PV20", "PV26", "PV27", "PV28")),
        (population("MAX (Geslacht)", "Geslacht ()"), "MAX", ("3000", "4000")),
        (population("TOP (RegioS) 2", "RegioS ()"), "TOP", TOWNS),
        (population("AVG (RegioS)", "RegioS ()", PRICE), None, TOWNS),
        (population("PROP (DIM Geslacht (4000))", "Geslacht ()"), "SHARE", ("4000", "T001038")),
        (population("PROP (DIM RegioS (GM0363))", "RegioS (GM0363 NL01)"), "SHARE", ("GM0363", "NL01")),
        (population("DIFF (RegioS)", "RegioS (GM0363 GM0758)"), "DIFF", ("GM0758", "GM0363")),
        (population("CHANGE (Perioden)", "Perioden (2020JJ00 2016JJ00)"), "CHANGE", ("2016JJ00", "2020JJ00")),
        (population("CHANGE (Perioden)", "Perioden ((SINCE 2018JJ00))"), "CHANGE", ("2018JJ00", "2024JJ00")),
        (
            population("MAX (Perioden)", "Perioden ()", "DEMO3 (MSR (Werklozen))"),
            "MAX",
            tuple(f"{year}JJ00" for year in range(2015, 2025)),
        ),
    ],
)
def test_a_plain_intent_is_repaired(demo, expression, operator, members):
    answer = demo.run(str(repair(demo, expression)))
    resolved = parse(answer.expression)
    assert (resolved.operator if isinstance(resolved, Operation) else None) == operator
    assert {dim.name: dim.codes for dim in values_of(resolved)[0].dims}[parse(expression).axis] == members


@pytest.mark.parametrize(
    "expression",
    [
        population("SUM (RegioS)", "RegioS (NL01 GM0363)"),
        population("SUM (RegioS)", "RegioS (PV20 GM0363)"),
        population("SUM (RegioS)", "RegioS (GM0363 GM0758)", PRICE),
        population("PROP (DIM RegioS (GM0363))", "RegioS ()", PRICE),
    ],
)
def test_an_unclear_intent_stays_refused(demo, expression):
    assert demo.run(str(repair(demo, expression))).status == "no_answer"


def titles_after_repair(engine, expression):
    fixed = repair(engine, expression)
    selection = engine.executor.selections(fixed, date(2026, 1, 1))[0]
    name = parse(expression).axis
    return {selection.table.dimension[name].by_code[code].title for code in selection.members[name]}


def test_leaving_out_a_subtotal_leaves_out_its_parts(greedy):
    wind = next(m.code for m in greedy.index.graph.table(POWER[0]).dimension[POWER[2]].members if "l wind" in m.title)
    value = f"(VALUE 82610NED (MSR (M002264_1)) (DIM BronTechniek ((EXCEPT {wind}))))"
    for operator in ("SUM", "MAX"):
        titles = titles_after_repair(greedy, f"({operator} (BronTechniek) {value})")
        assert "Zonnestroom" in titles
        assert not any("wind" in title.lower() or "hernieuwbare" in title for title in titles)


def test_a_ranking_of_countries_leaves_out_their_groups(greedy):
    titles = titles_after_repair(greedy, "(TOP (Landen) 3 (VALUE 85429NED (MSR (D001636)) (DIM Landen ())))")
    assert {"Duitsland", "China"} <= titles
    assert not titles & {"Totaal landen", "EU (exclusief Nederland)", "Azië"}


def test_a_repair_drops_no_member_on_a_guess(greedy):
    where = "84328NED", "Afschrijvingen_6", "TypeKapitaalgoederen"
    titles = {"Totaal vervoermiddelen", "Computers"}
    assert titles_after_repair(greedy, over(greedy, "SUM", *where, *titles)) == titles
