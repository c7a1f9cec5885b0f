import pytest
from studio_graphs import PROLOGUE, grammar_of, opened

from cbsqa.errors import InputError
from cbsqa.retrieval.graphs.literals import find_givens
from cbsqa.retrieval.graphs.matching import read_words
from cbsqa.retrieval.graphs.words import language_of, words_of

PLACES = """
ex:c1 a ex:City; rdfs:label "Springfield"; ex:state ex:s1 . ex:s1 a ex:State; rdfs:label "Illinois" .
ex:c2 a ex:City; rdfs:label "Springfield"; ex:state ex:s2 . ex:s2 a ex:State; rdfs:label "Oregon" .
ex:v1 a ex:Village; rdfs:label "Giethoorn"; ex:country ex:n2 .
ex:n1 a ex:Country; rdfs:label "Germany" . ex:n2 a ex:Country; rdfs:label "Netherlands" .
ex:p1 a ex:Person; rdfs:label "Dirk Vermeulen"; ex:home ex:v1; ex:job "glassblower" .
ex:p2 a ex:Person; rdfs:label "Ada Holt"; ex:home ex:n1 .
ex:City rdfs:subClassOf ex:Settlement . ex:Village rdfs:subClassOf ex:Settlement .
ex:Settlement rdfs:subClassOf ex:Place . ex:Country rdfs:subClassOf ex:Place .
"""
EX = "http://example.org/"


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    return opened(tmp_path_factory, PROLOGUE + PLACES)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "above 1,250.5 or below -3", [("number", 1250.5), ("number", -3)]),
        ("en", "2.5 million, 40k and three thousand", [("number", 2.5e6), ("number", 4e4), ("number", 3000)]),
        ("en", "on March 5th, 1999 or in June 2001", [("date", "1999-03-05"), ("date", "2001-06")]),
        ("en", "on 2004-02-29 or on 1 May 2010", [("date", "2004-02-29"), ("date", "2010-05-01")]),
        ("en", "on 31 February 1999", [("number", 31), ("number", 1999)]),
        ("en", "the 1990s and the 80's", [("decade", 1990), ("decade", 1980)]),
        ("en", "the second and the 7th", [("ordinal", 2), ("ordinal", 7)]),
        ("en", "Ada's film 'Hollow Tide' isn't an A380", [("text", "Hollow Tide")]),
        ("nl", "boven 1.250,5 of twaalf miljoen", [("number", 1250.5), ("number", 12e6)]),
        ("nl", "op 5 maart 1999 of in de jaren 80", [("date", "1999-03-05"), ("decade", 1980)]),
        ("nl", "de derde met “Het Diner”", [("ordinal", 3), ("text", "Het Diner")]),
        ("es", "más de 1.250,5, once o 2 millones", [("number", 1250.5), ("number", 11), ("number", 2e6)]),
        ("es", "el 5 de marzo de 1999 o los años 80", [("date", "1999-03-05"), ("decade", 1980)]),
        ("es", "la segunda con «La Colmena»", [("ordinal", 2), ("text", "La Colmena")]),
        ("tr", "1.250,5 veya beşten fazla, 3 milyondan az", [("number", 1250.5), ("number", 5), ("number", 3e6)]),
        ("tr", "5 Mart 1999 veya 1980'lerde", [("date", "1999-03-05"), ("decade", 1980)]),
        ("tr", "Ankara'da ve İzmir'de ikinci \"Kar\"", [("ordinal", 2), ("text", "Kar")]),
    ],
)
def test_values_in_a_question(language, text, expected):
    assert [(own.kind, own.value) for own in find_givens(text, words_of(text, language), language)] == expected


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Who directed Alien?", "en"),
        ("rivers Germany", "en"),
        ("Who wrote 'La casa de los espíritus'?", "en"),
        ("Wie regisseerde The Lord of the Rings?", "nl"),
        ("¿Quién dirigió The Lord of the Rings?", "es"),
        ("cuantos rios hay en Alemania", "es"),
        ("The Lord of the Rings filmini kim yönetti?", "tr"),
    ],
)
def test_names_do_not_decide_the_language(question, language):
    assert language_of(question) == language


@pytest.mark.parametrize(
    ("question", "words", "meant"),
    [
        ("Who lives in Giethorn?", "Giethorn", EX + "v1"),
        ("Where does Vermeulen live?", "Vermeulen", EX + "p1"),
        ("Who lives in Springfield in Illinois?", "Springfield", EX + "c1"),
        ("Who lives in Springfield in Oregon?", "Springfield", EX + "c2"),
        ("Wie woont er in Duitsland?", "Duitsland", EX + "n1"),
        ("¿Quién vive en Alemania?", "Alemania", EX + "n1"),
        ("Almanya'da kim yaşıyor?", "Almanya", EX + "n1"),
        ("Who are glassblowers?", "glassblowers", "glassblower"),
    ],
)
def test_the_best_mention_of_a_name(places, question, words, meant):
    matches = grammar_of(places, question).matches
    best = next(own for own in matches.mentions if matches.quote(own.positions) == words)
    assert matches.graph.facts.texts.text(best.node) == meant


def test_a_class_stands_for_its_subclasses(places):
    facts = places.whole.facts
    rows = {names[0].removeprefix(EX): row for row, names in enumerate(facts.schema.types)}
    members = {facts.texts.text(node).removeprefix(EX) for node in facts.instances.row(rows["Place"])}
    assert members == {"c1", "c2", "v1", "n1", "n2"}
    assert set(facts.schema.types[rows["Settlement"]]) == {EX + own for own in ("Settlement", "City", "Village")}
    assert facts.schema.types[rows["City"]] == (EX + "City",)


def test_a_question_with_too_many_words_is_refused():
    with pytest.raises(InputError, match="63 words"):
        read_words("a " * 63)
