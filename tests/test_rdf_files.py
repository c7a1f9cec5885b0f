"""RDF files in an Oxigraph folder."""

import codecs
import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyoxigraph as ox
import pytest
from rdf_graphs import PROLOGUE, RIVERS, ex, run

from cbsqa.errors import IndexUnusableError, InputError, SourceError, SourceUnavailableError
from cbsqa.sources.graphs.rdf_files import FORMATS, RdfStore
from cbsqa.sources.graphs.store import Fact, Statement

RUNAWAY = f"SELECT (COUNT(*) AS ?n) {{ {' '.join(f'?s{n} ?p{n} ?o{n} .' for n in range(12))} }}"


def loaded(folder, **files):
    (folder / "files").mkdir(parents=True)
    for name, content in files.items():
        (folder / "files" / name.replace("_", ".")).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return RdfStore.load([folder / "files"], folder / "store")


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_gives_the_same_facts(tmp_path, ending):
    graph = ox.NamedNode("urn:graph") if FORMATS[ending].supports_datasets else None
    quads = [ox.Quad(*quad.triple, graph) for quad in ox.parse(RIVERS, ox.RdfFormat.TURTLE)]
    content = gzip.compress(codecs.BOM_UTF8 + ox.serialize(quads, format=FORMATS[ending]))
    other, plain = loaded(tmp_path / "a", **{f"a{ending}.gz": content}), loaded(tmp_path / "b", a_ttl=RIVERS)
    assert sorted(other.facts()) == sorted(plain.facts())


def test_values_have_kinds(tmp_path):
    values = '"5.7E3"^^ex:dollar, "1982"^^xsd:gYear, "1"^^xsd:boolean, "12"@nl, "13", "NaN"^^xsd:double'
    store = loaded(tmp_path, a_ttl=f"{PROLOGUE} ex:a ex:p {values} .", notes_txt="No RDF")
    assert {fact[2:] for fact in store.facts()} == {
        ("5.7E3", "number", ""),
        ("1982", "date", ""),
        ("true", "flag", ""),
        ("12", "text", "nl"),
        ("13", "text", ""),
        ("NaN", "text", ""),
    }


def test_blank_nodes_of_two_files_stay_apart(tmp_path):
    line = "_:b <urn:p> <urn:o> ."
    subjects = {fact.subject for fact in loaded(tmp_path, a_nt=line, b_nt=line, c_nq=line).facts()}
    assert [subject[:2] for subject in subjects] == ["_:"] * 3


def test_an_odd_iri_is_escaped_so_that_a_query_can_name_it(tmp_path):
    store = loaded(tmp_path, a_nt='<http://example.org/é`100%> <http://example.org/p> "x" .')
    assert list(store.facts()) == [Fact(ex("é%60100%25").iri, ex("p").iri, "x", "text")]
    assert run(store, "(SELECT (IS ex:é%60100%25) (OUT ex:p (SHOW)))").rows == [("x",)]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a_ttl": "<urn:a> <urn:b> ."}, r"a\.ttl as Turtle.*line 1"),
        ({"a_nt_gz": gzip.compress(b"<urn:a> <urn:b> <urn:c> .")[:-9]}, r"Cannot read .*a\.nt\.gz"),
        ({"a_nt_gz": "plain"}, "Not a gzipped file"),
        ({"a_ttl": ""}, "no triples"),
        ({"a_csv": "a,b"}, "no RDF file"),
    ],
)
def test_unusable_files_are_named(tmp_path, files, complaint):
    with pytest.raises(InputError, match=complaint):
        loaded(tmp_path, **files)


def test_a_missing_or_damaged_store_is_named(tmp_path):
    with pytest.raises(IndexUnusableError, match="no RDF store"):
        RdfStore(tmp_path)
    store = loaded(tmp_path, a_ttl=RIVERS)
    for file in (tmp_path / "store").glob("*.sst"):
        file.unlink()
    for use in (lambda: list(store.facts()), lambda: store.run(Statement("ASK {}"))):
        with pytest.raises(IndexUnusableError, match="damaged"):
            use()


def test_threads_read_without_writing(tmp_path):
    store = loaded(tmp_path, a_ttl=RIVERS)
    before = {file: file.read_bytes() for file in (tmp_path / "store").iterdir()}
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda n: store.run(Statement(f"SELECT ({n} AS ?n) {{}}")), range(40)))
    assert results == [[(n,)] for n in range(40)] and list(store.facts())
    with pytest.raises(SourceError, match="refused"):
        store.run(Statement("DROP ALL"))
    store.close()
    assert {file: file.read_bytes() for file in (tmp_path / "store").iterdir()} == before


def test_a_runaway_query_is_stopped_and_the_store_goes_on(tmp_path):
    loaded(tmp_path, a_ttl=RIVERS)
    store = RdfStore(tmp_path / "store", deadline=0.5)
    with pytest.raises(SourceUnavailableError, match=r"longer than 0\.5 s"):
        store.run(Statement(RUNAWAY))
    assert store.run(Statement("ASK { ?s ?p ?o }")) == [(True,)]


def test_a_script_needs_no_main_guard(tmp_path):
    loaded(tmp_path, a_ttl=RIVERS)
    (tmp_path / "script.py").write_text(
        "from cbsqa.sources.graphs.rdf_files import RdfStore, Statement\n"
        "print('once', RdfStore('store').run(Statement('ASK { ?s ?p ?o }')))"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("once [(True,)]\n", "")
