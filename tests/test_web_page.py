"""The page as the server renders it: what a reader without JavaScript gets."""

import csv
import html
import io
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from web_support import BREDA, FORMULA, QUESTION, OddSource, build_odd_index, engine_on

from cbsqa.answers.compose import DEMO_MARK
from cbsqa.errors import SourceError
from cbsqa.text import Bilingual
from cbsqa.web.app import create_app
from cbsqa.web.chart import round_levels

CHANGE = "(DIFF (Perioden) (VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0758)) (DIM Perioden (2016JJ00 2020JJ00))))"
TOWNS = "(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0363 GM0758 GM0599 GM0193)) (DIM Perioden (2020JJ00)))"
SHARE = "(PROP (DIM Geslacht (3000)) (VALUE DEMO2 (MSR (Bevolking)) (DIM Geslacht (3000 4000))))"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build_odd_index(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def engine(index):
    return engine_on(index)


@pytest.fixture(scope="module")
def client(engine):
    return create_app(engine).test_client()


def page(client, **query):
    reply = client.get("/", query_string=query)
    assert reply.status_code == 200, reply.text
    return reply.text


def found(pattern, text):
    return [html.unescape(match) for match in re.findall(pattern, text, re.DOTALL)]


def figure(text):
    return found(r'class="figure"><strong>(.*?)<', text)[0]


def shown_expression(text):
    return found(r'form="ask" name="context" value="(.*?)"', text)[0]


def examples(text):
    return found(r"<li><a data-follow[^>]*>(.*?)<", text)


def test_the_figure_is_written_for_the_language(client, engine):
    value = engine.run(BREDA).value
    assert figure(page(client, q=QUESTION)) == f"{value:,}".replace(",", ".")
    assert figure(page(client, e=BREDA, lang="en")) == f"{value:,}"
    assert 'lang="en"' in client.get("/", headers={"Accept-Language": "en-GB,en"}).text


def test_the_permanent_link_keeps_the_period_and_drops_the_question(client):
    asked = page(client, q="Gemiddelde verkoopprijs in Breda")
    (link,) = found(r'href="\.([^"]*)" rel="bookmark"', asked)
    assert "2024JJ00" in link
    assert "verkoopprijs" not in link
    assert figure(client.get(link).text) == figure(asked)
    assert "Voorlopig cijfer" in asked


@pytest.mark.parametrize(
    ("expression", "changes", "expected"),
    [
        (BREDA, {"d0.RegioS": "GM0193", "d0.Perioden": "", "m0": ""}, BREDA.replace("GM0758", "GM0193")),
        (BREDA, {"d0.RegioS": "den haag"}, BREDA.replace("GM0758", "GM0518")),
        (BREDA, {"d0.RegioS": "zwol"}, BREDA.replace("GM0758", "GM0193")),
        (CHANGE, {"d0.Perioden": ["", "2022JJ00"]}, CHANGE.replace("2020", "2022")),
        (CHANGE, {"d0.Perioden": ["2020JJ00", ""]}, CHANGE.replace("2016JJ00 2020JJ00", "2020JJ00 2016JJ00")),
        (f"(MAX (RegioS) {TOWNS})", {"d0.RegioS": "GM0758"}, BREDA),
        (
            f"(MAX (RegioS) {TOWNS})",
            {"d0.Perioden": "2019JJ00"},
            f"(MAX (RegioS) {TOWNS.replace('2020', '2019')})",
        ),
        (
            "(VALUE DEMO3 (MSR (Percentage < 50)))",
            {"m0": "Werklozen"},
            "(VALUE DEMO3 (MSR (Werklozen)) (DIM Perioden (2024JJ00)))",
        ),
        (SHARE, {"d0.Geslacht": ["4000", ""]}, "(PROP (DIM Geslacht (4000)) "),
    ],
)
def test_controls_change_the_expression_without_the_model(index, expression, changes, expected):
    engine = engine_on(index)
    engine.ask = None
    assert shown_expression(page(create_app(engine).test_client(), e=expression, **changes)).startswith(expected)


def test_a_default_stays_assumed_until_the_reader_chooses(client):
    def assumed(text):
        return found(r'class="control assumed.*?<span>(.*?)<', text)

    asked = page(client, q="Bevolking op 1 januari in Breda")
    assert assumed(asked) == ["Geslacht", "Perioden"]
    (editable,) = found(r'data-live.*?name="e" value="(.*?)"', asked)
    assert assumed(page(client, e=editable, **{"d0.Geslacht": "4000"})) == ["Perioden"]


def test_an_unclear_member_is_asked_back_not_guessed(client):
    several = page(client, e=BREDA, **{"d0.RegioS": "utrecht"})
    assert found(r'<button name="e" value="(.*?)"', several) == [BREDA.replace("GM0758", c) for c in ("PV26", "GM0344")]
    unknown = page(client, e=BREDA, **{"d0.RegioS": "atlantis"})
    assert "bevat geen ‘atlantis’" in unknown
    assert 'class="controls"' in unknown
    assert 'class="figure"' not in several + unknown


@pytest.mark.parametrize(
    ("expression", "chart", "rows", "marked"),
    [
        (BREDA, "lines", 10, ["2020"]),
        (CHANGE, "lines", 10, ["2016", "2020"]),
        (TOWNS.replace("2020JJ00", "(SINCE 2020JJ00)"), "lines", 20, []),
        (TOWNS, "bars", 4, []),
        (f"(TOP (Perioden) 3 {BREDA.replace('2020JJ00', '(LEVEL year)')})", "bars", 3, []),
        (f"(MAX (RegioS) {TOWNS.replace('DEMO1 (MSR (Prijs', 'DEMO2 (MSR (Bevolking')})", "bars", 4, ["Amsterdam"]),
        ("(VALUE DEMO3 (MSR (Percentage Werklozen)))", None, 2, []),
    ],
)
def test_the_chart_fits_the_answer_and_a_table_has_its_figures(client, expression, chart, rows, marked):
    text = page(client, e=expression)
    assert found(r'<figure class="(\w+)"', text) == ([chart] if chart else [])
    assert text.count('<th scope="row">') == rows
    assert found(r'<tr class="marked">\s*<th scope="row">(.*?)<', text) == marked


def test_the_line_breaks_where_a_figure_is_missing(index):
    class WithGap(OddSource):
        def fetch(self, *selection):
            fetched = super().fetch(*selection)
            return fetched._replace(observations=[o for o in fetched.observations if "2018JJ00" not in o.members])

    (path,) = found(r'class="line" d="(.*?)"', page(create_app(engine_on(index, WithGap())).test_client(), e=BREDA))
    assert (path.count("M"), path.count("L")) == (2, 7)


@given(st.lists(st.decimals(-(10**12), 10**12, places=4).map(float), min_size=2, max_size=2).map(sorted))
def test_an_axis_encloses_its_figures_in_a_few_steps(ends):
    levels = round_levels(*ends)
    slack = (levels[1] - levels[0]) * 1e-6
    assert 2 <= len(levels) <= 8
    assert levels[0] - slack <= ends[0] <= ends[1] <= levels[-1] + slack


@pytest.mark.parametrize("hangs", [False, True])
def test_the_answer_stands_when_its_series_fails(index, client, monkeypatch, hangs):
    expected, released = figure(page(client, e=BREDA)), threading.Event()

    class OnlyOneCell(OddSource):
        def fetch(self, table, measures, members):
            if len(members["Perioden"]) > 1:
                released.wait(None if hangs else 0)
                raise SourceError("no")
            return super().fetch(table, measures, members)

    monkeypatch.setattr("cbsqa.web.card.SERIES_SECONDS", 0.2)
    try:
        text = page(create_app(engine_on(index, OnlyOneCell())).test_client(), e=BREDA)
    finally:
        released.set()
    assert figure(text) == expected
    assert "<figure" not in text


def test_no_answer_offers_tables_that_open(client):
    text = page(client, q="Hoeveel pinguïns zijn er?")
    assert "Geen cijfer gevonden" in text
    assert figure(client.get(found(r'class="nearest">.*?href="\.(.*?)"', text)[0]).text)


@pytest.mark.parametrize("query", [{"q": QUESTION}, {"e": TOWNS}, {"q": "een vraag over niets"}])
def test_every_demo_answer_is_marked_in_the_widget_too(client, query):
    assert DEMO_MARK.nl in client.get("/fragment", query_string=query).text


@pytest.mark.parametrize("language", ["nl", "en"])
def test_examples_are_answerable(client, engine, language, monkeypatch):
    monkeypatch.setattr("cbsqa.web.examples._WAIT_SECONDS", None)
    offered = examples(page(client, lang=language))
    assert [engine.ask(question).status for question in offered] == ["answer"] * 4


def test_examples_come_from_the_tables_where_no_usual_one_fits(engine, monkeypatch):
    monkeypatch.setattr("cbsqa.web.examples._WAIT_SECONDS", None)
    monkeypatch.setattr("cbsqa.web.examples._CANDIDATES", [Bilingual("Hoeveel pinguïns zijn er?", "")])
    assert examples(page(create_app(engine).test_client()))[0] == "Gemiddelde verkoopprijs"


def test_suggestions_finish_words_and_places(client):
    def offered(typed):
        return [suggestion["text"] for suggestion in client.get("/suggestions", query_string={"q": typed}).json]

    assert "Werkloosheidspercentage" in {text.capitalize() for text in offered("werkloosheidsp")}
    assert "bevolking van Rotterdam" in offered("bevolking van rott")
    assert offered(" ") == []


def test_the_download_keeps_formulas_as_text(client):
    reply = client.get("/answer.csv", query_string={"e": "(VALUE ODD (MSR (Som)) (DIM Kleur (B)))"})
    (row,) = csv.DictReader(io.StringIO(reply.data.decode("utf-8-sig")))
    assert row["measure_title"] == row["Kleur_title"] == f"'{FORMULA}"
    assert row["source"] == DEMO_MARK.nl


def test_a_failure_is_a_page_with_the_search_box(client):
    reply = client.get("/", query_string={"e": "(VALUE"})
    assert reply.status_code == 400
    assert "never closed" in reply.text
    assert 'role="search"' in reply.text
    assert 'href="../static/box.css"' in client.get("/no/such").text


def test_a_real_answer_shows_its_sources(greedy, standin):
    expression = "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0758)) (DIM Perioden (2023JJ00)))"
    answer, text = greedy.run(expression), html.unescape(page(create_app(greedy).test_client(), e=expression))
    found = answer.justification
    for part in (found.definition, found.requests[0], found.tables[0].url, found.credit, expression):
        assert part in text
    assert DEMO_MARK.nl not in text


def test_seventeen_thousand_members_are_searched_not_listed(greedy):
    client = create_app(greedy).test_client()
    text = page(client, e="(VALUE 84799NED (MSR (AantalInwoners_5)))")
    assert "Jordaan" not in text
    (source,) = found(r'data-suggest="(\?table.*?)"', text)
    assert "in Arnhem" in client.get(f"/suggestions{source}&q=centrum arnhem").json[0]["hint"]
