"""The embedded property graph: its files, its facts, and that it only reads."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from property_graphs import FILMS, link, loaded, node

from cbsqa.errors import IndexUnusableError, InputError, SourceError
from cbsqa.sources.graphs.ladybug import LadybugStore
from cbsqa.sources.graphs.store import MAX_ROWS, TYPE, VIA, Record, Statement


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    loaded(FILMS, folder).close()
    return folder / "store"


@pytest.fixture(scope="module")
def films(folder):
    return LadybugStore(folder)


def test_facts(films):
    facts = list(films.facts())
    (dunes,) = [fact.subject for fact in facts if fact.object == "Dunes"]
    (ada,) = [fact.subject for fact in facts if fact.object == "Ada"]
    assert {
        (dunes, TYPE, "Film", "node"),
        (dunes, "budget", "12.50", "number"),
        (dunes, "shown", "1999-03-01 00:00:00.000", "date"),
        (dunes, "silent", "false", "flag"),
        (ada, "postalCode", "1011", "text"),
        (ada, "tags", "calm", "text"),
        (ada, "ACTED_IN", dunes, "node"),
        (ada, f"ACTED_IN{VIA}roles", "Ghost", "text"),
        (dunes, f"ACTED_IN{VIA}roles", "Ghost", "text"),
    } <= {fact[:4] for fact in facts}
    assert [fact.kind for fact in facts if fact.object == "NULL"] == ["text"]


def test_schema(films):
    assert films.schema.relationships["ACTED_IN"].ends == (("Person", "Film"),)
    assert films.schema.relationships["ACTED_IN"].properties["roles"].is_list
    assert {name for name, own in films.schema.labels["Film"].items() if own.numeric} == {"year", "budget"}


def test_nodes_come_in_file_order_without_internal_fields(films):
    rows = films.run(Statement("MATCH (p:Person) RETURN p // the comment can say DELETE\n;"))
    assert [own.properties["name"] for (own,) in rows] == ["Ada", "Bo", "Cy"]
    assert rows[2] == (Record("Person", {"name": "Cy"}),)


def test_csv_and_gzipped_json(tmp_path):
    files = {
        "people.csv": "\ufeffkey:ID(P),name,born:int,tags:string[],note:IGNORE,:LABEL\n"
        '1,"Ada, Jr",1960,a;b,x,Person;Pilot\n',
        "Film.csv": ":ID(F),score:float,silent:boolean\n1,7.5,TRUE\n2,,\n",
        "links.csv": ":START_ID(P),:END_ID(F),:TYPE,fee:long\n1,1,ACTED_IN,3\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    more = {"nodes": [node("a", "Mixed", x=1, y=1, z="u"), node("b", "Mixed", x="two", y=2.5, z=["v"])]}
    (tmp_path / "more.json.gz").write_bytes(gzip.compress(json.dumps(more).encode()))
    store = LadybugStore.load(sorted(tmp_path.iterdir()), tmp_path / "store")
    ada = {"key": "1", "name": "Ada, Jr", "born": 1960, "tags": ["a", "b"], "labels": ["Pilot"]}
    assert store.run(Statement("MATCH (p)-[r]->(f) RETURN p, r.fee, f")) == [
        (Record("Person", ada), 3, Record("Film", {"score": 7.5, "silent": True}))
    ]
    assert store.run(Statement("MATCH (m:Mixed) RETURN m.x, m.y, m.z")) == [("1", 1.0, ["u"]), ("two", 2.5, ["v"])]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "name\nAda\n", ":ID"),
        ("a.csv", ":ID,born:int\n1,soon\n", "line 2: 'soon'"),
        ("a.csv", ":ID,born\n1,2,3\n", "line 2: 3 fields"),
        ("a.csv", ":ID,born:year\n1,2\n", "born:year"),
        ("a.csv", ":ID\n1\n1\n", "repeats the node id '1'"),
        ("a.csv.gz", "plain", "Cannot read"),
        ("a.txt", "", "not a .json or .csv"),
        ("a.json", "{", "Cannot read"),
        ("a.json", {"nodes": [node(1, "A", deep={"b": 1})]}, "properties"),
        ("a.json", {"nodes": [node(1, "A")], "relationships": [link(1, "R", 2)]}, "node '2'"),
        ("a.json", {"nodes": [node(1, "a.b")]}, "dot"),
        ("a.json", {"nodes": [node(1, "A", name="x", Name="y")]}, "Name"),
    ],
)
def test_a_bad_file_gets_one_line(name, content, cause, tmp_path):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=cause) as raised:
        LadybugStore.load([tmp_path / name], tmp_path / "store")
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.glob("store/*"))


def test_a_missing_store_is_named(tmp_path):
    with pytest.raises(IndexUnusableError, match="Cannot open the graph"):
        LadybugStore(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "CREATE (:Person {name: 'Di'})",
        "MATCH (p:Person) SET p.name = 'Di'",
        "MATCH (p:Person) DETACH DELETE p",
        "LOAD FROM '{secret}' RETURN *",
        "WITH 1 AS a LOAD FROM '{secret}' RETURN *",
        "WITH 1 AS a /* ' */ load FROM '{secret}' RETURN * /* ' */",
        "WITH 1 AS a LIMIT 1LOAD FROM '{secret}' RETURN *",
        "UNWIND [1] AS a CALL read_csv_serial('{secret}') RETURN *",
        "COPY (MATCH (p:Person) RETURN p.name) TO '{secret}'",
        "RETURN 1; EXPORT DATABASE '{secret}2'",
        "RETURN 1; CHECKPOINT",
        "RETURN apoc.`text`.join([], '')",
        "",
    ],
)
def test_only_the_graph_is_read(films, text, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("a\nb\n")
    with pytest.raises(InputError, match="Only one query that reads"):
        films.run(Statement(text.replace("{secret}", str(secret))))


def test_threads_share_a_store_and_leave_its_folder_alone(folder):
    def state():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}

    before, store = state(), LadybugStore(folder)
    text = "MATCH (f:Film) WHERE f.year = $year RETURN count(f)"
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda year: store.run(Statement(text, {"year": year})), [1999, 2005] * 20))
    assert counts == [[(1,)], [(2,)]] * 20
    assert state() == before
    store.close()
    assert state() == before


def test_rows_are_cut(films):
    assert len(films.run(Statement("UNWIND range(1, 20000) AS n RETURN n"))) == MAX_ROWS + 1


def test_the_time_limit_stops_a_query(folder):
    store, names = LadybugStore(folder, deadline=0.2), [f"p{number}" for number in range(22)]
    pattern, total = ", ".join(f"({name}:Film)" for name in names), " + ".join(f"{name}.year" for name in names)
    with pytest.raises(SourceError, match="time limit"):
        store.run(Statement(f"MATCH {pattern} WHERE {total} = 0 RETURN count(*)"))
    assert store.run(Statement("RETURN 1")) == [(1,)]
