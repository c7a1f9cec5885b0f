"""Questions as they are typed in a hurry: nothing that they ask is dropped, and a refusal leads somewhere."""

import html
import re
import shutil
from datetime import date

import pytest
from question_parts import read

from cbsqa import Engine
from cbsqa.answers.outcomes import Outcomes
from cbsqa.answers.verdict import Verdict
from cbsqa.errors import SourceUnavailableError
from cbsqa.execution.result import Result
from cbsqa.models.grammar import Grammar
from cbsqa.retrieval.retriever import retrieve
from cbsqa.web.app import create_app
from cbsqa.web.options import ServerOptions

TODAY = date(2026, 9, 1)


@pytest.fixture(scope="module")
def engine(exact_index):
    return Engine.open(exact_index)


@pytest.fixture
def ask(engine):
    return lambda question, after=None: engine.ask(question, context=after and after.expression, today=TODAY)


@pytest.fixture(scope="module")
def page(engine):
    client = create_app(engine, ServerOptions()).test_client()
    return lambda **query: html.unescape(client.get("/", query_string=query).text)


def context_of(text):
    return next(iter(re.findall(r'form="ask" name="context" value="(.*?)"', text)), None)


def periods(answer):
    return [cell.members["Perioden"] for cell in answer.cells]


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("bbp per hoofd 2016", "per hoofd"),
        ("faillissementen per dag 2024", "per dag"),
        ("doden door corona 2020", "corona"),
        ("woningverkopen aan beleggers 2024", "beleggers"),
        ("verwachte inflatie", "verwachte"),
        ("IT banen 2018", "IT"),
        ("exports to the us 2025", "Verenigde Staten"),
        ("wanneer was het consumentenvertrouwen voor het laatst positief", "wanneer"),
        ("duurste gemeente in limburg koopwoning 2024", "welke regio's in ‘limburg’"),
        ("bankruptcies in 2020 to 2030", "only part of"),
    ],
)
def test_what_a_reading_would_drop_is_named_and_no_figure_stated(ask, question, named):
    answer = ask(question)
    assert answer.status != "answer"
    assert named in answer.reason


@pytest.mark.parametrize(
    ("question", "compared"),
    [
        ("hoeveel steeg het aantal faillissementen in 2024", ["2023JJ00", "2024JJ00"]),
        ("faillissementen mei 2026 vs een jaar eerder", ["2025MM05", "2026MM05"]),
        ("faillissementen mei 2026 vergeleken met een maand eerder", ["2026MM04", "2026MM05"]),
    ],
)
def test_a_level_is_not_given_for_a_change_which_is_offered_instead(ask, engine, question, compared):
    answer = ask(question)
    assert answer.status == "clarify"
    offered = engine.run(answer.alternatives[0].expression)
    assert (offered.unit, periods(offered)) == ("%", compared)


def test_a_measure_that_is_a_change_answers_a_question_about_one(ask):
    assert ask("huizenprijzen mei 2026 vergeleken met een jaar eerder").value == 4.4


def test_the_highest_level_is_not_the_largest_rise(ask, engine):
    answer = ask("welke provincie steeg de huizenprijs het meest tussen 2020 en 2025")
    assert answer.status == "clarify"
    offered = engine.run(answer.alternatives[0].expression)
    winner = max(offered.rows, key=lambda row: row.value)
    assert (len(offered.rows), offered.unit) == (12, "%")
    assert f"% in {winner.label} [" in offered.text


@pytest.mark.parametrize(("question", "ages"), [("aantal 65-plussers 2025", 31), ("population under 18 2025", 18)])
def test_one_age_does_not_stand_for_a_range_of_ages(ask, question, ages):
    answer = ask(question)
    offered = answer.alternatives[0].expression
    assert (answer.status, offered[:15]) == ("clarify", "(SUM (Leeftijd)")
    assert len(re.search(r"DIM Leeftijd \((.*?)\)", offered)[1].split()) == ages


@pytest.mark.parametrize(
    ("question", "last"),
    [
        ("second largest city by population 2025", "Rotterdam"),
        ("derde grootste gemeente inwoners 2025", "'s-Gravenhage (gemeente)"),
        ("op een na duurste gemeente koopwoning 2024", "Bloemendaal"),
    ],
)
def test_a_rank_is_not_answered_with_the_winner(ask, question, last):
    assert ask(question).rows[-1].label == last


def test_a_record_is_taken_over_all_periods(ask):
    answer = ask("laagste consumentenvertrouwen ooit")
    assert (answer.value, periods(answer)) == (-59, ["2022MM09", "2022MM10"])


def test_a_word_that_shares_a_stem_with_a_place_does_not_choose_it(ask):
    answer = ask("waar stegen de huizenprijzen het hardst tussen 2020 en 2025")
    assert "Hardenberg" not in answer.to_json()


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("inwoners rotterdan", ["rotterdam"]),
        ("inwoners eindhvoen", ["eindhoven"]),
        ("aantal woorden", []),
        ("duurste gemeente huizen", []),
        ("inwoners gemeente huizen", ["huizen"]),
    ],
)
def test_places_in_hasty_typing(text, places):
    assert [place.name for place in read(text).places] == places


@pytest.mark.parametrize(("text", "countries"), [("exports US", ["usa"]), ("to the u.s.", ["usa"]), ("tell us", [])])
def test_us_is_a_country_unless_it_is_spoken_to(text, countries):
    assert [country.name for country in read(text).countries] == countries


def test_words_of_both_languages_do_not_decide_between_them(ask):
    assert [ask(own).language for own in ("top 5 exportlanden 2024", "emigration 2023 vs 2013")] == ["nl", "en"]


def test_a_series_is_told_by_its_ends(ask):
    assert "from 212,919 euro in 2015 to 469,870 euro in 2025" in ask("house prices eindhoven 2015-2025").text


@pytest.mark.parametrize(
    ("follow_up", "period"),
    [("en een jaar eerder", "2024MM05"), ("and the month before?", "2025MM04"), ("en twee maanden later", "2025MM07")],
)
def test_a_follow_up_counts_from_the_period_shown(ask, follow_up, period):
    assert periods(ask(follow_up, ask("faillissementen mei 2025"))) == [period]


def test_a_follow_up_cannot_count_to_a_period_that_the_table_lacks(ask):
    assert ask("en 90 jaar eerder", ask("faillissementen mei 2025")).status == "no_answer"


def test_a_ranking_after_another_answer_is_ranked(ask):
    assert len(ask("top 10 grootste gemeenten 2025", ask("inwoners almere")).rows) == 10
    dearest = ask("en de duurste gemeente?", ask("huizenprijs amsterdam 2024"))
    assert (dearest.value, ask("en de goedkoopste?", dearest).value) == (1047685, 250437)


def test_the_page_does_not_offer_the_cell_that_it_found_empty_but_goes_on_from_it(page):
    text = page(q="inwoners almere 2000")
    assert not re.search(r'<button name="e" value="[^"]*2000JJ00', text)
    assert "232.619" in page(q="en in 2026?", context=context_of(text))


def test_a_refused_question_on_a_new_subject_ends_the_old_one(page):
    context = context_of(page(q="huizenprijs amsterdam 2024"))
    assert context_of(page(q="werkloosheid rotterdam 2024", context=context)) is None
    assert context_of(page(q="en voor pinguïns?", context=context)) == context


def test_a_running_year_is_not_charted_among_whole_years(page):
    chart = re.search(r"<figure.*</figure>", page(q="totale invoerwaarde 2025"), re.DOTALL)[0]
    assert "2024" in chart
    assert "januari-april" not in chart


def test_an_unrelated_table_is_not_called_the_closest(ask):
    answer = ask("How many penguins are there?")
    assert (answer.reason, len(answer.alternatives)) == ("No table in this index answers this question.", 1)


def test_a_rival_reading_that_cannot_be_fetched_does_not_fail_the_question(exact_index, tmp_path, monkeypatch):
    engine, failed = Engine.open(shutil.copytree(exact_index, tmp_path / "index")), []
    matches, fetch = engine.index.match("number of homes sold in 2015"), engine.index.source.fetch
    readings = engine.tables.decoder.read(Grammar(retrieve(matches), engine.index.graph))
    outcomes = Outcomes(engine.executor, matches.question.today)
    best = next(own for own in readings if isinstance(outcomes[own], Result))
    rival = next(own for own in readings if own.draft.sides[0].table is not best.draft.sides[0].table and not own.gaps)
    # Neither is sure enough alone, so the rival is asked whether it agrees.
    best.confidence, rival.confidence, best.fit, rival.fit = 0.4, 0.3, 1, 1

    def only_the_best_table(table, *selection):
        if table is not best.draft.sides[0].table:
            failed.append(table)
            raise SourceUnavailableError("down")
        return fetch(table, *selection)

    monkeypatch.setattr(engine.index.source, "fetch", only_the_best_table)
    answer = Verdict([best, rival], engine.executor, official=True).answer()
    assert failed and answer.status == "clarify"
    assert answer.alternatives[0].expression == str(outcomes[best].expression)
