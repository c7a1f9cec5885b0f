"""The sentence of a graph answer says what its expression asks."""

import random
import re

import pytest
from graph_semantics import random_query
from served_graphs import books_in, films_in

from cbsqa.answers.graphs import english
from cbsqa.answers.graphs.describing import Description, number_text
from cbsqa.answers.graphs.names import Names
from cbsqa.kg_builder.graphs.naming import local_name, schema_words
from cbsqa.sexpr.graphs.tree import Compare, Entity, Hop, Is, Query, Type, walk
from cbsqa.text import GRAPH_LANGUAGES, tidy

ON_BOOKS = {
    "(SELECT (IS ex:Tides) (OUT ex:author (SHOW)))": "Author of Silver Tides: Ada Quill.",
    "(SELECT (IS ex:Bo) (IN ex:author (SHOW)))": "Book with author Bo Inkwell: Cold Embers.",
    "(SELECT (IS ex:Ada) (OUT ex:worksIn (SHOW)))": "City that Ada Quill works in: Leiden.",
    "(SELECT (IS ex:Delft) (IN ex:worksIn (COUNT (SHOW))))": "Number of people that work in Delft: 1.",
    "(SELECT (IS ex:Bo) (IN ex:editedBy (OUT ex:price (SHOW))))": (
        "Price of book that is edited by Bo Inkwell: 12,500.5."
    ),
    "(SELECT (IS ex:Bo) (IN rdfs:seeAlso (SHOW)))": "Anything with see also Bo Inkwell: none in the graph.",
    "(SELECT (TYPE ex:Book) (SHOW) (NOT (OUT ex:author (IS ex:Bo))))": "Book without author Bo Inkwell: Silver Tides.",
    "(SELECT (TYPE ex:Person) (SHOW) (NOT (OUT ex:follows)))": "Person except any that follows a person: Bo Inkwell.",
    "(SELECT (TYPE ex:Book) (SHOW) (OUT ex:editedBy (OUT ex:birthYear (SORT ASC))) (LIMIT 1))": (
        "Book, with the lowest birth year of person that this book is edited by: Silver Tides."
    ),
    "(SELECT (TYPE ex:Person) (SHOW) (IN ex:author (COUNT (> 1))))": (
        "Person, where number of books with this person as author > 1: Ada Quill."
    ),
    "(SELECT (TYPE ex:Person) (SHOW) (OUT ex:follows (TYPE ex:Person) (SHOW 2)))": (
        "Person A, showing person that person A follows: Ada Quill – Bo Inkwell."
    ),
    "(ASK (IS ex:Tides) (OUT ex:author (IS ex:Ada)))": "Yes: Silver Tides has author Ada Quill.",
    "(ASK (IS ex:Delft) (IN ex:worksIn (IS ex:Ada)))": "Not according to the graph: Ada Quill works in Delft.",
    "(ASK (IS ex:Delft) (TYPE ex:City ex:Book))": "Yes: Delft is a city or book.",
}
ON_FILMS = {
    '(SELECT (OUT title (IS "Echo")) (IN DIRECTED (SHOW)))': "Person that directed film ‘Echo’: Ada.",
    "(SELECT (TYPE Person) (OUT name (SHOW)) (OUT DIRECTED (IN ACTED_IN (BACK))))": (
        "Person that directed a film that this person acted in: Ada."
    ),
    "(SELECT (TYPE Film) (OUT title (SHOW)) (IN ACTED_IN (VIA fee (< 5))))": (
        "Film that a person acted in (fee < 5): Echo."
    ),
    "(SELECT (TYPE Film) (OUT title (SHOW)) (IN ACTED_IN (OUT born (> 1970))) (OUT year (< 2000)))": (
        "Film with year < 2000 and that a person (with ‘born’ > 1970) acted in: Dunes."
    ),
}


def test_sentences(tmp_path_factory):
    for build, cases in ((books_in, ON_BOOKS), (films_in, ON_FILMS)):
        engine = build(tmp_path_factory.mktemp("graph"))
        assert {expression: engine.run(expression).text for expression in cases} == cases


def words_owed(query, language):
    for clause in walk(query.clauses):
        if isinstance(clause, Hop | Type):
            names = [clause.relation] if isinstance(clause, Hop) else clause.names
            yield from (schema_words(name).removesuffix("s").removesuffix("y") for name in names)
        for term in clause.terms if isinstance(clause, Is) else [clause.operand] if isinstance(clause, Compare) else []:
            if isinstance(term, Query):
                yield from words_owed(term, language)
            elif isinstance(term, Entity | str):
                yield local_name(term.iri) if isinstance(term, Entity) else tidy(term)
            else:
                yield str(term).lower() if isinstance(term, bool) else number_text(term, language)
    yield from map(str, filter(None, [query.offset, query.limit != 1 and query.limit]))


@pytest.mark.parametrize("language", GRAPH_LANGUAGES)
def test_no_relation_type_or_value_is_left_out(language):
    for seed in range(500):
        query = random_query(random.Random(seed), rdf=bool(seed % 2))
        text = Description(query, Names(None), language).text
        assert [word for word in words_owed(query, language) if word not in text] == [], (str(query), text)
        assert len(re.findall(r"\(", text)) == len(re.findall(r"\)", text))


def test_how_labels_read():
    labels = {
        "noun": ["director", "awards", "breed", "associated band", "date of birth"],
        "verb": ["directed", "wrote", "follows", "works in", "acted in"],
        "complement": ["part of", "located in", "known for", "on display at"],
        "other": ["in country", "serves city"],
    }
    assert {role: {english.role_of(label) for label in own} for role, own in labels.items()} == {r: {r} for r in labels}
    nouns = ["city", "branch", "country of birth", "bedrooms", "area (m2)"]
    assert list(map(english.plural, nouns)) == ["cities", "branches", "countries of birth", "bedrooms", "areas (m2)"]
