import io

import pytest
import rdflib
from rdflib import Literal
from scripted_server import Reply, scripted_server

from cbsqa.errors import ExpressionError, InputError
from cbsqa.kg_builder.graph import KnowledgeGraph, write_graph
from cbsqa.kg_builder.thesaurus import Concept, Phrase
from cbsqa.kg_builder.vocabulary import PREFIXES
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.tables import Dimension, Measure, Member, Table, TableInfo

AWKWARD = 'Zo "duur", \\n <b>100%</b> } # \'t é'
PERIODS = Dimension("Perioden", "Perioden", "time", (Member("2024KW01", "2024 1e kwartaal", status="Voorlopig"),))
REGIONS = Dimension("RegioS", "Regio's", "region", (Member("PV26", "Utrecht (PV)"), Member("GM0363", "Amsterdam")))
SIZES = tuple(Member(f"{12 - n} >/:%", AWKWARD, path=("Omzet > 1 mln", "> 5 jaar >", "x")) for n in range(12))
TABLES = [
    Table(
        TableInfo("1NED", "Fietsen; regio", "nl", "2025-01-01", description="Lang. " * 30_000),
        (Measure("M2", "Totaal", "Alle fietsen", ("Bezit", "Nieuw"), "x 1 000"), Measure("M1", "Totaal")),
        (REGIONS, PERIODS),
    ),
    Table(TableInfo("2ned", "Other", "nl", "", discontinued=True), (Measure("M1", "Service"),), (PERIODS,)),
    Table(
        TableInfo("3> %s", AWKWARD, "en", "2025-01-01", description=AWKWARD),
        (Measure(AWKWARD, AWKWARD, unit=AWKWARD),),
        (Dimension(AWKWARD, AWKWARD, "other", SIZES),),
    ),
]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    write_graph(folder, TABLES, [Concept((Phrase("fietsen", "nl"),), (Phrase("bikes", "en"),))])
    return KnowledgeGraph(folder)


@pytest.fixture(scope="module")
def exported(graph):
    graph.export_turtle(output := io.BytesIO())
    return rdflib.Graph().parse(data=output.getvalue(), format="turtle")


def content(table):
    return table.info, table.measures, [(own.code, own.title, own.kind, own.members) for own in table.dimensions]


def rows(results):
    return sorted(tuple(term.value for term in row) for row in results)


@pytest.mark.parametrize("table", TABLES, ids=["long", "bare", "awkward"])
def test_a_table_comes_back_as_it_went_in(graph, table):
    assert content(graph.table(table.info.id.swapcase())) == content(table)


def test_real_tables_come_back_as_cbs_describes_them(greedy, standin):
    source = CbsSource(standin.url)
    for info in source.catalogue():
        assert content(greedy.index.graph.table(info.id)) == content(source.table(info))


def test_an_unknown_table_is_named(graph):
    with pytest.raises(ExpressionError, match="Unknown table '4NED'"):
        graph.table("4NED")


def test_another_parser_reads_the_whole_export(graph, exported):
    assert rows(graph.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")) == [(str(len(exported)),)]
    table = exported.value(predicate=rdflib.DCTERMS.identifier, object=Literal("3> %s"))
    assert (table, rdflib.RDF.type, rdflib.DCAT.Dataset) in exported
    assert exported.value(table, rdflib.SKOS.prefLabel) == Literal(AWKWARD, lang="en")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("?t a qb:DataSet; dct:identifier ?a; skos:altLabel ?b", [("1NED", "bikes")]),
        ('?t dct:identifier ?a; cbsqa:status "discontinued"; dct:language ?b', [("2ned", "nl")]),
        ("?m dct:identifier ?a; cbsqa:regionLevel ?b", [("GM0363", "municipality"), ("PV26", "province")]),
        ("?m cbsqa:periodType ?a; cbsqa:status ?b", [("quarter", "Voorlopig")]),  # Once: two tables share the list.
        ("?c qb:measure ?m. ?m cbsqa:unit ?a; skos:broader+/skos:prefLabel ?b",
         [("x 1 000", "Bezit"), ("x 1 000", "Nieuw")]),
    ],
)  # fmt: skip
def test_two_engines_find_the_same_facts(graph, exported, pattern, expected):
    query = f"SELECT ?a ?b {{ {pattern} }}"
    assert rows(graph.query(query)) == rows(exported.query(query, initNs=PREFIXES)) == expected


@pytest.mark.parametrize(
    "query",
    ["DELETE WHERE { ?s ?p ?o }", "INSERT DATA { <urn:a> <urn:b> 1 }", "DROP ALL", "", "SELECT {", "ASK { \udcff }",
     "SELECT (<urn:unknown>(1) AS ?x) {}"],
    ids=ascii,
)  # fmt: skip
def test_updates_and_broken_queries_are_refused(graph, exported, query):
    with pytest.raises(InputError):
        graph.query(query)
    assert rows(graph.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")) == [(str(len(exported)),)]


@pytest.mark.parametrize(
    "query",
    [
        "ASK { SERVICE <URL> { ?a ?b ?c } }",
        "ASK { sErViCesilent<URL>{ ?a ?b ?c } }",
        "PREFIX : <URL> ASK { SERVICE: { ?a ?b ?c } }",
        "ASK { BIND('''it's''' AS ?x) SERVICE <URL> { ?a ?b 'c' } }",
        "ASK { \\u0053ERVICE <URL> { ?a ?b ?c } }",
        "PREFIX : <URL> PREFIX trueSERQICE: <urn:> ASK { {} UNION { ?s ?p trueSERVICE:x { ?a ?b ?c } } }",
        "LOAD <URL>",
    ],
)
def test_a_query_reaches_no_server(graph, query):
    with scripted_server(lambda _: Reply(status=404)) as server, pytest.raises(InputError):
        graph.query(query.replace("URL", f"{server.url}/"))
    assert server.seen == []


def test_the_word_service_is_fine_as_text_or_a_name(graph):
    query = 'SELECT ?service { ?m dct:title "Service"@nl; dct:identifier ?service } # SERVICE'
    assert rows(graph.query(query)) == [("M1",)]
