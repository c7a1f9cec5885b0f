"""Sentences, CSV and the terminal."""

import csv
import io

import pytest
from small_tables import SmallTable, along, dimension

from cbsqa.answers.export import as_csv, spreadsheet_text
from cbsqa.answers.wording import figure_text
from cbsqa.cli.terminal import show
from cbsqa.sources.tables import Member


@pytest.mark.parametrize(
    ("value", "unit", "nl", "en"),
    [
        (568161, "euro", "568.161 euro", "568,161 euro"),
        (1757677, "aantal", "1.757.677", "1,757,677"),
        (11144, "x 1 000", "11,144 miljoen", "11.144 million"),
        (1234.5, "x 1000", "1.234.500", "1,234,500"),
        (57.6, "1 000 euro", "57.600 euro", "57,600 euro"),
        (1234.5, "mln euro", "1.234,5 miljoen euro", "1,234.5 million euro"),
        (-2500, "mln kWh", "-2,5 miljard kWh", "-2.5 billion kWh"),
        (3.6, "%", "3,6%", "3.6%"),
        (40, "in % van het verbruik", "40% van het verbruik", "40% van het verbruik"),
        (126.6, "2020=100", "126,6 (2020=100)", "126.6 (2020=100)"),
        (62, "per 1 000 inwoners", "62 per 1 000 inwoners", "62 per 1 000 inhabitants"),
        (517, "aantal inwoners per km²", "517 inwoners per km²", "517 inhabitants per km²"),
        (81.2, "jaar", "81,2 jaar", "81.2 years"),
        (0.00012, "kans", "0,00012 (kans)", "0.00012 (kans)"),
        (1012, "code", "1012", "1012"),
        ("Groot Amsterdam", "naam", "Groot Amsterdam", "Groot Amsterdam"),
    ],
)
def test_a_figure_keeps_its_digits_and_reads_with_its_unit(value, unit, nl, en):
    assert (figure_text(value, unit, "nl"), figure_text(value, unit, "en")) == (nl, en)


def test_a_computed_figure_is_rounded_but_not_to_zero():
    assert figure_text(44.66473, "%", "en", computed=True) == "44.66%"
    assert figure_text(0.0000123, "%", "en", computed=True) == "0.000012%"


def bicycles(unit="aantal"):
    places = Member("GM0758", "Breda"), Member("GM0193", "Zwolle"), Member("GM0363", "Amsterdam")
    years = [Member(f"{year}JJ00", str(year), status="Voorlopig" * (year == 2024)) for year in range(2019, 2025)]
    cells = {
        (place.code, year.code): 1000 * size + 100 * number
        for size, place in enumerate(places, 1)
        for number, year in enumerate(years)
    }
    return SmallTable(
        [dimension(*places, name="R", kind="region"), dimension(*years, name="P", kind="time")], cells, unit
    )


def value(places="", years="2019JJ00", threshold=""):
    return f"(VALUE T (MSR (M{threshold})) (DIM R ({places})) (DIM P ({years})))"


ALL_NL, ALL_EN = "Breda, Zwolle en Amsterdam, 2019", "Breda, Zwolle and Amsterdam, 2019"
OURS_NL, OURS_EN = " [eigen berekening]", " [our calculation]"


@pytest.mark.parametrize(
    ("expression", "nl", "en"),
    [
        (value("GM0758", "2024JJ00"), "Breda, 2024: 1.500 [voorlopig]", "Breda, 2024: 1,500 [provisional]"),
        (
            value("GM0758", "2019JJ00 2023JJ00"),
            "Breda, 2019 en 2023: 1.000 in 2019 en 1.400 in 2023",
            "Breda, 2019 and 2023: 1,000 in 2019 and 1,400 in 2023",
        ),
        (
            value(threshold=" > 5000"),
            f"{ALL_NL}, boven 5.000: geen enkel cijfer voldoet",
            f"{ALL_EN}, above 5,000: no figure qualifies",
        ),
        (f"(SUM (R) {value()})", f"{ALL_NL}: samen 6.000{OURS_NL}", f"{ALL_EN}: 6,000 in total{OURS_EN}"),
        (
            f"(AVG (P) {value('GM0758', '(UNTIL 2022JJ00)')})",
            f"Breda, 2019 t/m 2022: gemiddeld 1.150{OURS_NL}",
            f"Breda, 2019 to 2022: 1,150 on average{OURS_EN}",
        ),
        (
            f"(MIN (P) {value('GM0758', '(EXCEPT 2021JJ00)')})",
            "Breda, 2019, 2020, 2022, 2023 en 2024: het laagst in 2019, met 1.000",
            "Breda, 2019, 2020, 2022, 2023 and 2024: lowest in 2019, at 1,000",
        ),
        (
            f"(MAX (R) {value()})",
            f"{ALL_NL}: het hoogst in Amsterdam, met 3.000",
            f"{ALL_EN}: highest in Amsterdam, at 3,000",
        ),
        (
            f"(TOP (R) 2 {value()})",
            f"{ALL_NL}, de hoogste 2: 3.000 in Amsterdam en 2.000 in Zwolle",
            f"{ALL_EN}, the highest 2: 3,000 in Amsterdam and 2,000 in Zwolle",
        ),
        (
            f"(BOTTOM (R) 2 {value()})",
            f"{ALL_NL}, de laagste 2: 1.000 in Breda en 2.000 in Zwolle",
            f"{ALL_EN}, the lowest 2: 1,000 in Breda and 2,000 in Zwolle",
        ),
        (
            f"(COUNT (R) {value(threshold=' >= 3000')})",
            f"{ALL_NL}, minstens 3.000: 1 van de 3{OURS_NL}",
            f"{ALL_EN}, at least 3,000: 1 of the 3{OURS_EN}",
        ),
        (
            f"(CHANGE (P) {value('GM0758', '2019JJ00 2023JJ00')})",
            f"Breda, van 2019 tot 2023: een stijging van 40%, van 1.000 naar 1.400{OURS_NL}",
            f"Breda, from 2019 to 2023: a rise of 40%, from 1,000 to 1,400{OURS_EN}",
        ),
        (
            f"(DIFF (R) {value('GM0363 GM0758')})",
            f"Breda vergeleken met Amsterdam, 2019: 2.000 lager, 1.000 tegen 3.000{OURS_NL}",
            f"Breda compared with Amsterdam, 2019: 2,000 lower, 1,000 against 3,000{OURS_EN}",
        ),
        (
            f"(RATIO (R) {value('GM0363 GM0193')})",
            f"Amsterdam vergeleken met Zwolle, 2019: 1,5 keer zo hoog, 3.000 tegen 2.000{OURS_NL}",
            f"Amsterdam compared with Zwolle, 2019: 1.5 times as high, 3,000 against 2,000{OURS_EN}",
        ),
        (
            f"(SHARE (R) {value('GM0758 GM0193')})",
            f"Breda als deel van Zwolle, 2019: 50%, 1.000 van 2.000{OURS_NL}",
            f"Breda as a share of Zwolle, 2019: 50%, 1,000 of 2,000{OURS_EN}",
        ),
        (
            f"(PROP (DIM R (GM0363)) {value()})",
            f"{ALL_NL}: het aandeel van Amsterdam is 50%, 3.000 van 6.000{OURS_NL}",
            f"{ALL_EN}: the share of Amsterdam is 50%, 3,000 of 6,000{OURS_EN}",
        ),
    ],
)
def test_each_operator_has_its_sentence(expression, nl, en):
    table = bicycles()
    assert (table.run(expression, "nl").text, table.run(expression, "en").text) == (
        f"Fietsen, {nl}.",
        f"Fietsen, {en}.",
    )


@pytest.mark.parametrize(("unit", "words"), [("%", "100 percentage points"), ("2015=100", "100 index points")])
def test_a_difference_of_rates_is_in_points(unit, words):
    assert f"a rise of {words}," in bicycles(unit).run(f"(DIFF (P) {value('GM0758', '2019JJ00 2020JJ00')})").text


@pytest.mark.parametrize(
    ("total", "said"), [("Totaal mannen en vrouwen", ""), ("Totaal stadsfietsen", ", Totaal stadsfietsen")]
)
def test_the_sentence_names_a_default_unless_it_goes_without_saying(total, said):
    assert along({total: 5, "anders": 1}).run("(VALUE T (MSR (M)))").text == f"Fietsen{said}: 5."


def test_csv_has_the_calculation_and_the_cells_behind_it():
    answer = bicycles().run(f"(DIFF (P) {value('GM0758', '2024JJ00 2023JJ00')})")
    rows = list(csv.DictReader(io.StringIO(as_csv(answer))))
    assert [(row["P_title"], row["value"], row["unit"], row["status"], row["formula"]) for row in rows] == [
        ("", "-100", "aantal", "calculated from provisional figures", "1400 − 1500"),
        ("2024", "1500", "aantal", "provisional", ""),
        ("2023", "1400", "aantal", "published", ""),
    ]
    assert ["calculated by cbsqa" in row["source"] for row in rows] == [True, False, False]
    assert all("CBS" in row["source"] and row["modified"] == "2025-01-01" for row in rows)


@pytest.mark.parametrize("label", ["=1+1", "+1", "-1+A1", "@SUM(A1)", " =1+1", "\t=1+1", "rood;=1+1", 'rood;"=1+1'])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_label_becomes_a_formula_in_a_spreadsheet(label, delimiter):
    answer = along({label: 1, "wit": label}, title=label, unit=label).run("(VALUE T (MSR (M)) (DIM Soort ()))")
    fields = [field for row in csv.reader(io.StringIO(as_csv(answer)), delimiter=delimiter) for field in row]
    assert not [field for field in fields if field.lstrip().startswith(tuple("=+-@"))]


def test_ordinary_text_is_exported_unchanged():
    for text in ("'s-Gravenhage", "2015=100", "Bevolking; geslacht", "Noord-Holland"):
        assert spreadsheet_text(text) == text


def test_markup_and_control_characters_stay_text_in_the_terminal(capsys):
    labels = {"[bold red]rood[/]": 1, "{wit} :smile:": 2, "blauw\x1b[2J": 3}
    show(along(labels, title="[/x]").run("(VALUE T (MSR (M)) (DIM Soort ()))"))
    output = capsys.readouterr().out
    assert output.count("[bold red]rood[/]") == output.count("{wit} :smile:") == 3
    assert "\x1b" not in output


def test_the_terminal_says_when_a_table_is_cut(capsys):
    show(along({f"soort {n}": n for n in range(510)}).run("(VALUE T (MSR (M)) (DIM Soort ()))"))
    output = capsys.readouterr().out
    assert "soort 499 " in output
    assert "soort 500 " not in output
    assert "10 more rows" in output


def test_the_terminal_shows_the_formula_and_its_cells(capsys):
    show(bicycles().run(f"(SUM (R) {value()})"))
    output = capsys.readouterr().out
    assert "1000 + 2000 + 3000" in output
    assert "Zwolle, 2019: 2000 aantal" in output
