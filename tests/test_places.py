"""Places in questions, and region levels in CBS's codes and titles."""

import pytest
from question_parts import REGIONS, dimension, read

from cbsqa.retrieval.place_list import WELL_KNOWN_PLACES
from cbsqa.sources.regions import level_of, place_name


def meant(text, regions=REGIONS):
    """Each place's codes: namesakes with `|` between them, and `-` for a place that `regions` lacks."""
    return " ".join("|".join(member.code for member in span.members(regions)) or "-" for span in read(text).places)


NAMES = {
    "inwoners van Nederland": "NL01",
    "population of the Netherlands": "NL01",
    "population of Holland": "NL01",
    "inwoners Amsterdam": "GM0363",
    "inwoners amsterdam 2020": "GM0363",
    "INWONERS AMSTERDAM": "GM0363",
    "What is Amsterdam's population?": "GM0363",
    "Den Haag": "GM0518",
    "population of The Hague": "GM0518",
    "inwoners 's-Gravenhage": "GM0518",
    "inwoners s gravenhage": "GM0518",
    "inwoners den bosch": "GM0796",
    "inwoners ’s-Hertogenbosch": "GM0796",
    "Friesland": "PV21",
    "Fryslân": "PV21",
    "fryslan": "PV21",
    "Sudwest Fryslan": "GM1900",
    "Súdwest-Friesland": "GM1900",
    "North Holland": "PV27",
    "noord holland": "PV27",
    "Brabant": "PV30",
    "Nuenen": "GM0820",
    "Nuenen, Gerwen en Nederwetten": "GM0820",
    "Bergen op Zoom": "GM0748",
    "population of St. Eustatius": "GM9002",
    "inwoners Appingedam 2015": "GM0003",
    "Zeeuws-Vlaanderen": "CR31",
    "Het Gooi en Vechtstreek": "CR24",
    "population of East Groningen": "CR01",
    "exports of north-east Brabant": "CR35",
    "de regio Alkmaar": "CR19",
    "population in the north of the country": "LD01",
    "inwoners in het noorden": "LD01",
    "Amsterdamse hotels": "GM0363",
    "Hoeveel Rotterdammers zijn er?": "GM0599",
    "Hoeveel Zeeuwen zijn er?": "PV29",
    "Limburgse kinderen": "PV31",
    "haagse huizen": "GM0518",
}
NAMESAKES = {
    "inwoners Utrecht": "PV26|GM0344",
    "provincie Utrecht": "PV26",
    "the province of Utrecht": "PV26",
    "Utrecht (provincie)": "PV26",
    "Utrecht (PV)": "PV26",
    "gemeente Utrecht": "GM0344",
    "Utrecht stad": "GM0344",
    "the city of Groningen": "GM0014",
    "de provincies Utrecht en Groningen": "PV26 PV20",
    "de provincie Utrecht en de gemeente Groningen": "PV26 GM0014",
    "de provincie Utrecht en Groningen stad": "PV26 GM0014",
    "provincie Utrecht gemeente Utrecht": "PV26 GM0344",
    "inwoners per gemeente Utrecht": "PV26|GM0344",
    "inwoners van Bergen": "GM0373|GM0893",
    "inwoners van Zeeland": "PV29",
    "inwoners van het dorp Zeeland": "WK168502",
    "Bergen (L.)": "GM0893",
    "Bergen NH": "GM0373",
    "gemeente Bergen (NH)": "GM0373",
    "inwoners van Bergen in Limburg": "GM0893",
    "Bergen, Noord-Holland": "GM0373",
    "Bergen (Limburg)": "GM0893",
    "Hengelo (Gld.)": "GM0248",
    "Rotterdam Centrum": "WK059901",
    "inwoners breda centrum": "WK075800",
    "het centrum van Breda": "WK075800",
    "Centrum, Breda": "WK075800",
    "de wijk Centrum in Rotterdam": "WK059901",
    "Kralingen in Rotterdam": "BU05990845",
    "de buurt Kralingen": "BU05990845",
    "de wijk Kralingen": "BU05990845",
    "inwoners van De Pijp": "BU0363AA01",
    "businesses on the Kop van Zuid": "BU05991017",
}
LISTS = {
    "Breda, Rotterdam en Den Haag": "GM0758 GM0599 GM0518",
    "Noord-Holland, Zuid-Holland en Zeeland": "PV27 PV28 PV29",
    "Noord- en Zuid-Holland": "PV27 PV28",
    "North and South Holland": "PV27 PV28",
    "Noord-, Oost- en West-Nederland": "LD01 LD02 LD03",
    "exports in the north, east and west": "LD01 LD02 LD03",
    "Amsterdam, Limburg en Zeeland": "GM0363 PV31 PV29",
    "Breda en Best": "GM0758 GM0753",
    "inwoners breda en best": "GM0758 GM0753",
    "Hoeveel mensen uit Assen in Groningen werken": "GM0106 PV20|GM0014",
}
ORDINARY_WORDS = {
    "Hoeveel inwoners heeft Best?": "GM0753",
    "inwoners best 2020": "GM0753",
    "huizenprijs in best": "GM0753",
    "gemeente best": "GM0753",
    "Welke sector doet het best?": "",
    "Which province did best?": "",
    "Best betaalde banen": "",
    "Hoeveel huizen staan er in Huizen?": "GM0406",
    "Huizen in Breda": "GM0758",
    "warmtepompen in huizen": "",
    "How much of it goes to exports?": "",
    "werkloosheid goes 2020": "GM0664",
    "How many children were born in 2020?": "",
    "Hoeveel mensen kampen met schulden?": "",
    "werkloosheid kampen": "GM0166",
    "ongevallen die leiden tot verzuim": "",
    "vrachtwagens met 2 assen": "",
    "Hoeveel waren het er in totaal?": "",
    "omzet in de industrie": "",
    "Omzet in de Bouw": "",
    "de buurt Industrie": "BU07580101",
    "Which province is it that Breda lies in?": "GM0758",
    "bezoekers van een medisch centrum in Breda": "GM0758",
    "import uit Noord- en Zuid-Amerika": "",
    "exports to the South Pole": "",
}
NEVER_SWAPPED = {
    "inwoners van Noord-Limburg": "-",
    "population of southern Limburg": "-",
    "inwoners van Amsterdam-Noord": "-",
    "Amsterdam Centrum": "-",
    "Kralingen in Breda": "-",
    "inwoners van Bergen in Zeeland": "-",
    "inwoners van de gemeente Zeeland": "-",
}


@pytest.mark.parametrize(("text", "expected"), (NAMES | NAMESAKES | LISTS | ORDINARY_WORDS | NEVER_SWAPPED).items())
def test_places_in_a_question(text, expected):
    assert meant(text) == expected


@pytest.mark.parametrize(
    ("text", "implied"),
    [("Hoeveel Rotterdammers zijn er?", True), ("werkloosheid onder Rotterdammers", False), ("Rotterdam 2020", False)],
)
def test_a_word_for_inhabitants_is_the_topic_where_there_is_no_other(text, implied):
    assert any(word.text == "inwoners" for word in read(text).words) == implied


@pytest.mark.parametrize("text", ["gemeente Utrecht", "Amsterdam", "Appingedam", "Oost-Groningen", "Kralingen"])
def test_a_table_of_provinces_has_no_smaller_place(text):
    provinces = dimension("region", {"NL01": "Nederland", "PV20": "Groningen (PV)", "PV26": "Utrecht (PV)"})
    assert meant(text, provinces) == "-"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("uitvoer naar België en Zuid-Korea", ["België", "Zuid-Korea"]),
        ("exports to the United Kingdom in 2020", ["United Kingdom"]),
        ("uitvoer van Nederland", []),
    ],
)
def test_foreign_countries(text, expected):
    question = read(text)
    assert [question.quote(span) for span in question.countries] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Huizenprijs per provincie na 2021, behalve Zeeland", "behalve Zeeland"),
        ("per provincie behalve Zeeland en Limburg, 2024", "behalve Zeeland en Limburg"),
        ("per provincie behalve Zeeland 2023", "behalve Zeeland"),
        ("Apart from Zeeland, which province beat Limburg?", "Apart from Zeeland"),
        ("sinds 2015, behalve in 2020 en 2021, in Breda", "behalve in 2020 en 2021"),
        ("Nederland zonder Amsterdam", "zonder Amsterdam"),
        ("Welke gemeente buiten Amsterdam is het grootst?", "buiten Amsterdam"),
        ("alle sectoren behalve de bouw in 2020", "behalve de bouw"),
        ("huishoudens zonder kinderen in Breda", ""),
        ("prijs exclusief btw 2020", ""),
    ],
)
def test_what_a_question_excludes(text, expected):
    excluded = read(text).exclusion
    assert text[excluded.start : excluded.stop] == expected


@pytest.mark.parametrize(
    ("code", "title", "expected"),
    [
        ("NL01", "Nederland", "country"),
        ("T001", "The Netherlands", "country"),
        ("LD01", "Noord-Nederland (LD)", "part"),
        ("PV20", "Groningen (PV)", "province"),
        ("PV99", "Niet in te delen (PV)", None),
        ("CR01", "Oost-Groningen (CR)", "corop"),
        ("GM0363", "Amsterdam", "municipality"),
        ("WP3552", "Wijk aan Zee", "town"),
        ("WK0363AA", "Haarlemmerbuurt", "district"),
        ("BU03630001", "Oude Kerk", "neighbourhood"),
        ("AM01", "Groningen (AM)", "AM"),
        ("A123456", "Groningen (PV)", "province"),
        ("A123456", "Utrecht (gemeente)", "municipality"),
        ("WP19074", "0 tot 10 werkzame personen", None),
    ],
)
def test_region_levels(code, title, expected):
    assert level_of(code, title) == expected


@pytest.mark.parametrize("title", ["Hengelo", "Hengelo (O.)", "Hengelo (O.) (gemeente)", "Hengelo (Gld.)(GM)"])
def test_brackets_after_a_name_are_no_part_of_it(title):
    assert place_name(title) == "hengelo"


def test_the_listed_places_are_spelled_as_titles_are_read():
    assert [name for name in WELL_KNOWN_PLACES if place_name(name) != name] == []
