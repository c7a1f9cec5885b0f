"""A graph behind a real Virtuoso, which here cuts results at 120 rows."""

import random
from collections import Counter

import pytest
import requests
from graph_semantics import check_rows, random_graph, random_query
from rdf_graphs import CASES, RIVERS, ex, ntriples, run
from requests.auth import HTTPDigestAuth
from servers import Virtuoso, free_port, running

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.sexpr.graphs.tree import PREFIXES
from cbsqa.sources.graphs import endpoint
from cbsqa.sources.graphs.endpoint import EndpointStore
from cbsqa.sources.graphs.endpoint_samples import MAX_PER_RELATION
from cbsqa.sources.graphs.rdf_files import RdfStore
from cbsqa.sources.graphs.store import TYPE, Fact

LABEL = PREFIXES["rdfs"] + "label"
TOWNS = (
    RIVERS
    + "".join(
        f'ex:town{n} a ex:City; ex:on ex:Rhine; ex:area {n}.123456789e6; rdfs:label "{n}" .\n' for n in range(300)
    )
    + f"""
ex:City a rdfs:Class; rdfs:label "city"@en, "Stadt"@de; rdfs:subClassOf ex:Place .
ex:on a rdf:Property; rdfs:label "lies on"@en; rdfs:range ex:River .
ex:Rhine dbo:abstract "A river"; ex:story "{"long " * 100}"; dbo:wikiPageWikiLink ex:Alps; ex:source [ ex:height 9 ] .
ex:Old_Father rdfs:label "Father of the Rivers"@en; dbo:wikiPageRedirects ex:Rhine .
ex:M rdfs:label "Şu M"@tr; dbo:wikiPageRedirects ex:Ms . ex:Ms dbo:wikiPageDisambiguates ex:Main, ex:Meuse .
"""
)


@pytest.fixture(scope="module")
def serve(request):
    if not Virtuoso.installed:
        request.getfixturevalue("virtuoso")  # Skips or fails, as the run is set up.
    with running(Virtuoso, row_limit=120) as server:

        def replace_graph(turtle):
            requests.put(
                server.graph_store_url,
                params={"graph": "urn:test:graph"},
                data=turtle.encode(),
                headers={"Content-Type": "text/turtle"},
                auth=HTTPDigestAuth(server.user, server.password),
                timeout=60,
            ).raise_for_status()
            return EndpointStore(server.url)

        yield replace_graph


def test_known_results(serve):
    store = serve(RIVERS)
    assert [(expression, run(store, expression).rows) for expression, _ in CASES] == CASES


def test_random_expressions_keep_their_meaning(serve):
    for seed in range(4):
        chance = random.Random(seed)
        graph = random_graph(chance)
        executor = GraphExecutor(serve(ntriples(graph)))
        for query in (random_query(chance) for _ in range(50)):
            result = executor.run(query)
            check_rows(query, graph, result.rows, result.tied)


def test_a_long_result_is_whole_exact_and_in_order(serve):
    store, rows = serve(TOWNS), [(ex(f"town{n}"), float(f"{n}.123456789e6")) for n in reversed(range(300))]
    towns = "(SELECT (TYPE ex:City) (SHOW) (OUT ex:area (SHOW 2) {}) {})"
    assert run(store, towns.format("(SORT DESC)", "")).rows == rows
    assert run(store, towns.format("(SORT DESC)", "(LIMIT 30 5)")).rows == rows[5:35]
    assert set(run(store, towns.format("", "")).rows) == set(rows)
    assert len(set(run(store, towns.format("", "(LIMIT 250)")).rows) & set(rows)) == 250


def test_facts_are_those_of_the_file(serve, tmp_path):
    def comparable(facts):
        named = (fact._replace(subject=fact.subject[:2]) if fact.subject[0] == "_" else fact for fact in facts)
        return Counter(
            fact._replace(object=float(fact.object) if fact.kind == "number" else fact.object.partition("_:")[0])
            for fact in named
        )

    (tmp_path / "a.ttl").write_text(TOWNS)
    assert comparable(serve(TOWNS).facts()) == comparable(RdfStore.load([tmp_path], tmp_path / "store").facts())


def test_size_leaves_out_the_servers_own_graphs(serve, monkeypatch):
    monkeypatch.setattr(endpoint, "SMALL", 100)
    assert (serve(RIVERS).is_small(), serve(TOWNS).is_small()) == (True, False)


def test_an_unreachable_server_is_no_large_graph():
    with pytest.raises(SourceUnavailableError, match="unreachable"):
        EndpointStore(f"http://127.0.0.1:{free_port()}/sparql").is_small()


def test_a_refused_query_is_reported(serve):
    with pytest.raises(SourceError, match="refused"):
        serve(RIVERS).run(endpoint.Statement("SELECT nonsense"))


def test_the_neighbourhood_of_a_redirected_name(serve):
    facts = list(serve(TOWNS).neighbourhood(["father of the rivers", "no such thing", '" } DROP ALL #\\u0022', " "]))
    rhine = ex("Rhine").iri
    assert {
        Fact(rhine, LABEL, "Father of the Rivers", "text", "en"),
        Fact(rhine, ex("length").iri, "1232700.5", "number"),
        Fact(ex("Main").iri, ex("mouth").iri, rhine),
        Fact(ex("NL").iri, TYPE, ex("Country").iri),
        Fact(ex("NL").iri, ex("capital").iri, ex("Amsterdam").iri),
    } <= set(facts)
    relations = Counter(fact.relation.rpartition("/")[2] for fact in facts)
    assert relations["on"] == MAX_PER_RELATION and not {"abstract", "story", "wikiPageWikiLink"} & set(relations)


def test_a_name_with_several_meanings(serve):
    facts = serve(TOWNS).neighbourhood(["şu m"])
    assert {fact.subject for fact in facts if fact.object == "Şu M"} == {ex("Main").iri, ex("Meuse").iri}


def test_a_class_brings_a_sample_of_its_members(serve):
    facts = list(serve(TOWNS).neighbourhood(["cities"]))
    members = {fact.subject for fact in facts if fact[1:3] == (TYPE, ex("City").iri)}
    assert len(members) == MAX_PER_RELATION
    assert members == {fact.subject for fact in facts if fact.relation == ex("area").iri}


def test_nothing_named_gives_nothing(serve):
    store = serve(TOWNS)
    assert [*store.neighbourhood([]), *store.neighbourhood(["nowhere"])] == []


@pytest.mark.parametrize("declared", [True, False])
def test_the_schema_comes_with_samples_of_its_use(serve, declared):
    facts = set(serve(TOWNS if declared else RIVERS).schema_facts())
    used = {fact.relation for fact in facts}
    if declared:
        assert Fact(ex("City").iri, PREFIXES["rdfs"] + "subClassOf", ex("Place").iri) in facts
        assert Fact(ex("on").iri, LABEL, "lies on", "text", "en") in facts
        assert ex("area").iri in used and len(facts) < 100
    assert Fact(ex("Rhine").iri, TYPE, ex("River").iri) in facts
    assert not any("openlinksw" in fact.subject for fact in facts)
