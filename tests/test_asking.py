"""Questions in, figures out: both decoders on the real tables."""

from datetime import date

import pytest

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.kg_builder.index_folder import Origin
from cbsqa.sexpr.parser import parse

TODAY = date(2026, 9, 1)
HOUSE_PRICES = "83625NED"


@pytest.fixture(scope="module", params=["greedy", "neural"])
def engine(request, exact_index):
    return Engine.open(exact_index, model=request.param)


@pytest.fixture
def ask(engine):
    return lambda question, **options: engine.ask(question, today=TODAY, **options)


def members(answer, dimension):
    return list(dict.fromkeys(cell.members[dimension] for cell in answer.cells))


def test_one_cell_with_its_justification(ask):
    answer = ask("Wat kostte een koophuis in Amsterdam gemiddeld in 2023?")
    assert (answer.status, answer.value, answer.unit, answer.period) == ("answer", 568161, "euro", "2023")
    assert answer.expression == "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0363)) (DIM Perioden (2023JJ00)))"
    assert "568.161 euro" in answer.text
    found = answer.justification
    assert found.tables[0].url == "https://opendata.cbs.nl/statline/#/CBS/nl/dataset/83625NED/table"
    assert ("Amsterdam", "GM0363") in [(match.words, match.code) for match in found.matches]
    assert len(found.requests) == 1
    assert "CBS" in found.credit
    assert found.licence.endswith("/by/4.0/")


def test_an_english_question_reaches_a_dutch_table_and_is_answered_in_english(ask):
    answer = ask("What was the average house price in Den Bosch in 2020?")
    assert (answer.language, answer.cells[0].table, members(answer, "RegioS")) == ("en", HOUSE_PRICES, ["GM0796"])
    assert f"{answer.value:,} euro" in answer.text


def test_a_dutch_question_reaches_an_english_table(ask):
    answer = ask("gemiddelde verkoopprijs van een vrijstaande woning in 2019")
    assert (answer.language, answer.cells[0].table) == ("nl", "83910ENG")
    assert answer.cells[0].member_titles["TypeOfDwelling"] == "Detached house"


@pytest.mark.parametrize(
    ("question", "table"),
    [("aantal verkochte woningen in 2015", "85773NED"), ("number of dwellings sold in 2015", "83910ENG")],
)
def test_where_both_languages_hold_the_figure_that_of_the_question_wins(ask, question, table):
    answer = ask(question)
    assert (answer.value, answer.cells[0].table[-3:]) == (178293, table[-3:])


def test_what_is_left_out_gets_a_default_that_is_reported(ask):
    answer = ask("bevolking op 1 januari in Tilburg")
    assumed = {assumption.dimension: assumption.member for assumption in answer.justification.assumptions}
    assert assumed == {
        "BurgerlijkeStaat": "T001019",
        "Geslacht": "T001038",
        "Leeftijd": "10000",
        "Perioden": "2026JJ00",
    }


@pytest.mark.parametrize(
    "spelling",
    [
        "GEMIDDELDE HUIZENPRIJS IN FRYSLÂN IN 2021",
        "gemiddelde huizenprijs in fryslan in 2021",
        "  Gemiddelde   huizen prijs Friesland '21 ??",
        "gemiddelde huizenprijzen\u00a0friesland\u200b 2021",
        "gemidelde huizenprijs Friesland 2021",
    ],
)
def test_spelling_does_not_change_the_figure(ask, spelling):
    assert ask(spelling).value == ask("Gemiddelde huizenprijs in Fryslân in 2021").value is not None


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("gemiddelde huizenprijs in Amsterdam in 1980", "van 2015 tot en met 2025"),
        ("gemiddelde huizenprijs in Amsterdam in 2005", "van 2015 tot en met 2025"),
        ("average house price in Amsterdam in 2040", "from 2015 to 2025"),
        ("gemiddelde huizenprijs in Weesp in 2024", "tot en met 2022"),
        ("gemiddelde huizenprijs in Duitsland in 2020", "Duitsland"),
        ("consumentenvertrouwen in Drenthe in maart 2020", "Drenthe"),
    ],
)
def test_a_period_or_place_that_the_table_lacks_is_not_swapped(ask, question, said):
    answer = ask(question)
    assert (answer.status, answer.value, answer.cells, answer.expression) == ("no_answer", None, [], None)
    assert said in answer.reason


def test_the_two_bergens_need_a_choice(ask, engine):
    answer = ask("gemiddelde huizenprijs in Bergen in 2022")
    assert answer.status == "clarify"
    offered = {members(engine.run(other.expression), "RegioS")[0] for other in answer.alternatives[:2]}
    assert offered == {"GM0373", "GM0893"}
    assert members(ask("gemiddelde huizenprijs in Bergen (NH) in 2022"), "RegioS") == ["GM0373"]


def test_utrecht_is_the_city_unless_the_province_is_named_and_says_so(ask):
    city = ask("gemiddelde huizenprijs in Utrecht in 2022")
    assert members(city, "RegioS") == ["GM0344"]
    assert any("provincie" in assumption.text for assumption in city.justification.assumptions)
    assert "PV26" in city.alternatives[0].expression
    assert members(ask("gemiddelde huizenprijs in de provincie Utrecht in 2022"), "RegioS") == ["PV26"]


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("gemiddelde huizenprijs van molens in Amsterdam in 2023", "molens"),
        ("faillissementen van kappers in 2019", "kappers"),
        ("average house price paid by students in 2021", "students"),
        ("aantal vrouwelijke vakbondsleden in 2001", "vrouwelijke"),
        ("consumentenvertrouwen van 30-jarigen in mei 2021", "30"),
        ("hoeveel woningen zijn er niet verkocht in 2020", "niet verkocht"),
        ("huizenprijs in Ameland en Parijs in 2021", "Parijs"),
    ],
)
def test_a_condition_that_is_not_covered_is_named(ask, question, condition):
    answer = ask(question)
    assert answer.status != "answer"
    assert condition in answer.reason


@pytest.mark.parametrize("question", ["Wie schreef de Max Havelaar?", "tell me a joke", "???", "2020", "de het een"])
def test_a_question_about_something_else_gets_no_figure(ask, question):
    answer = ask(question)
    assert answer.status != "answer"
    assert answer.reason


def test_all_municipalities(ask):
    answer = ask("Gemiddelde huizenprijs van alle gemeenten in 2023")
    regions = members(answer, "RegioS")
    assert len(regions) == len(answer.rows) == 342
    assert all(code.startswith("GM") for code in regions)
    assert [len(url) < 400 for url in answer.justification.requests] == [True]


def test_a_threshold_with_dutch_separators(ask):
    answer = ask("In welke gemeenten kostte een huis in 2023 meer dan 800.000 euro?")
    assert {cell.table for cell in answer.cells} == {HOUSE_PRICES}
    assert all(cell.value > 800_000 and cell.members["RegioS"].startswith("GM") for cell in answer.cells)
    assert "Bloemendaal" in [row.label for row in answer.rows]
    assert max(cell.value for cell in answer.inputs) <= 800_000


def test_two_years_give_two_figures(ask):
    answer = ask("Huizenprijs in Breda in 2019 en 2023")
    assert (answer.status, answer.value) == ("answer", None)
    assert (members(answer, "Perioden"), members(answer, "RegioS")) == (["2019JJ00", "2023JJ00"], ["GM0758"])


def test_the_highest_month_leaves_out_quarters_and_the_year(ask):
    answer = ask("In welke maand van 2023 was de werkloosheid het hoogst?")
    fetched = [*answer.cells, *answer.inputs]
    assert sorted(cell.members["Perioden"] for cell in fetched) == [f"2023MM{month:02}" for month in range(1, 13)]
    assert answer.value == max(cell.value for cell in fetched)


def test_a_level_with_an_exception_and_an_open_range(ask):
    answer = ask("Huizenprijs per provincie na 2021, behalve Zeeland")
    assert sorted(members(answer, "RegioS")) == [f"PV{number}" for number in range(20, 32) if number != 29]
    assert members(answer, "Perioden")[:2] == ["2022JJ00", "2023JJ00"]


def test_a_change_has_both_cells(ask):
    answer = ask("By how much did house prices in Zwolle rise from 2015 to 2020?")
    before, after = answer.cells
    assert (before.members["Perioden"], after.members["Perioden"]) == ("2015JJ00", "2020JJ00")
    assert (answer.value, answer.computed) == (after.value - before.value, True)


@pytest.mark.parametrize(
    ("question", "operator", "cells"),
    [
        ("top 3 duurste gemeenten naar huizenprijs in 2022", "TOP", 3),
        ("Which province had the lowest average house price in 2020?", "MIN", 1),
        ("Met hoeveel procent steeg de gemiddelde huizenprijs in Almere van 2016 tot 2021?", "CHANGE", 2),
        ("immigratie in 2016, 2017 en 2018 samen", "SUM", 3),
        ("gemiddelde emigratie per jaar van 2011 tot en met 2014", "AVG", 4),
        ("Hoeveel provincies hadden in 2022 een gemiddelde huizenprijs boven de 450.000 euro?", "COUNT", 2),
    ],
)
def test_common_calculations(ask, question, operator, cells):
    answer = ask(question)
    assert (parse(answer.expression).operator, len(answer.cells)) == (operator, cells)


def test_rates_are_not_added_up(ask):
    answer = ask("werkloosheidspercentage van 2019 en 2020 bij elkaar opgeteld")
    assert answer.value is None
    assert answer.status != "answer" or not answer.computed


@pytest.mark.parametrize(
    ("follow_up", "regions", "periods"),
    [
        ("en in Rotterdam?", ["GM0599"], ["2023JJ00"]),
        ("and in 2019?", ["GM0363"], ["2019JJ00"]),
        ("Den Haag 2020", ["GM0518"], ["2020JJ00"]),
        ("en in Breda en Tilburg?", ["GM0758", "GM0855"], ["2023JJ00"]),
    ],
)
def test_a_follow_up_changes_only_what_it_names(ask, follow_up, regions, periods):
    answer = ask(follow_up, context=ask("gemiddelde huizenprijs in Amsterdam in 2023").expression)
    assert {(cell.table, cell.measure) for cell in answer.cells} == {(HOUSE_PRICES, "M001534")}
    assert (sorted(members(answer, "RegioS")), members(answer, "Perioden")) == (regions, periods)


def test_a_follow_up_can_change_a_member_or_the_measure_and_keeps_the_operator(ask):
    wind = "(VALUE 82610NED (MSR (M002264_1)) (DIM BronTechniek (E006588)) (DIM Perioden (2022JJ00)))"
    assert ask("en waterkracht?", context=wind).expression == wind.replace("E006588", "E006587")
    arrivals = "(SUM (Perioden) (VALUE 83474NED (MSR (Immigratie_4)) (DIM Perioden (2016JJ00 2017JJ00))))"
    leavers = ask("en de emigratie?", context=arrivals)
    assert (parse(leavers.expression).operator, leavers.cells[0].measure_title[:9]) == ("SUM", "Emigratie")


def test_a_follow_up_on_a_calculation_keeps_it_only_while_it_applies(ask):
    change = ask("By how much did house prices in Zwolle rise from 2015 to 2020?").expression
    assert ask("and in Breda?", context=change).expression == change.replace("GM0193", "GM0758")
    assert ask("and from 2018 to 2022?", context=change).expression == change.replace("2015", "2018").replace(
        "2020", "2022"
    )
    single = ask("and in 2023?", context=change)
    assert (single.computed, single.period, members(single, "RegioS")) == (False, "2023", ["GM0193"])


def test_a_follow_up_on_what_the_table_lacks_gets_no_figure(ask):
    context = "(VALUE 83693NED (MSR (M001093)) (DIM Perioden (2020MM01)))"
    assert [ask(text, context=context).status for text in ("en in Zwolle?", "en in 1950?")] == ["no_answer"] * 2


def test_a_new_question_ignores_the_context(ask):
    context = ask("gemiddelde huizenprijs in Amsterdam in 2023").expression
    for question in ("aantal faillissementen in 2020", "consumentenvertrouwen", "vakbondsleden 1990"):
        assert ask(question, context=context).expression == ask(question).expression is not None


def test_a_follow_up_about_a_group_that_the_table_lacks_is_not_answered_elsewhere(ask):
    answer = ask("en vrouwen?", context=ask("gemiddelde huizenprijs in Amsterdam in 2023").expression)
    assert (answer.status, "vrouwen" in answer.reason) == ("clarify", True)


@pytest.fixture(scope="module", params=["greedy", "neural"])
def breda_only(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    lines = ['"Bevolking; regio"', '"Regio\'s: Breda"', '"";"Onderwerp"', '"";"Bevolking op 1 januari"']
    (folder / "a.csv").write_text("\n".join([*lines, '"Perioden";"aantal"', '"2022";"1234"', '"Bron: CBS"']))
    build_index(folder / "index", Origin("files", paths=(str(folder / "a.csv"),)))
    return Engine.open(folder / "index", model=request.param)


def test_the_only_region_of_a_table_answers_for_itself(breda_only):
    assert breda_only.ask("Hoeveel inwoners had Breda in 2022?").value == 1234


@pytest.mark.parametrize("name", ["Zwolle", "zwolle", "Drenthe", "Nederland", "Giethoorn", "giethoorn", "Zoetermeer"])
@pytest.mark.parametrize("question", ["Hoeveel inwoners had {} in 2022?", "{} bevolking op 1 januari 2022"])
def test_the_only_region_of_a_table_does_not_answer_for_another(breda_only, question, name):
    answer = breda_only.ask(question.format(name))
    assert answer.status != "answer"
    assert name in answer.reason


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("Hoe hoog was het consumentenvertrouwen in Klazienaveen in maart 2020?", "Klazienaveen"),
        ("hoe hoog was het consumentenvertrouwen in vlaanderen in maart 2020", "vlaanderen"),
        ("What was the average house price in Manhattan in 2022?", "Manhattan"),
        ("Hoeveel faillissementen waren er bij Blokker in 2019?", "Blokker"),
    ],
)
def test_a_name_that_the_table_lacks_is_not_dropped(ask, question, name):
    answer = ask(question)
    assert answer.status != "answer"
    assert name in answer.reason
