import json
import re
from collections import Counter

import pytest
from click.testing import CliRunner

from cbsqa.cli.generating import graph_pairs
from cbsqa.cli.main import cli
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.models.training.graphs.examples import GraphCorpus
from cbsqa.models.training.graphs.generator import FAMILIES
from cbsqa.models.training.graphs.gold import UnreachableError
from cbsqa.models.training.graphs.teacher import GraphTeacher
from cbsqa.models.training.graphs.templates import finished
from cbsqa.models.training.translating import masked
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sources.graphs.store import Statement
from cbsqa.text import GRAPH_LANGUAGES

PEOPLE = [f"{first} {last}" for first in ("Ada", "Bram", "Cora", "Dirk") for last in ("Holt", "Marsh", "Quill")]
TITLES = [f"The {first} {last}" for first in ("Silent", "Amber", "Hollow") for last in ("Dune", "Echo", "Tide", "Gate")]
PERSONS = [
    {"name": name, "born": 1950 + 3 * n, "country": ("Spain", "Norway", "Chile")[n % 3], "postalCode": 7100 + n}
    for n, name in enumerate(PEOPLE)
]
FILMS = [{"title": title, "released": 1990 + 2 * n, "budget": 120 + 37 * n} for n, title in enumerate(TITLES)]
LINKS = [(n // 3, "DIRECTED", n) for n in range(12)] + [
    ((5 * n + step) % 11, "ACTED_IN", n) for n in range(12) for step in range(2 + n % 4)
]


def cbsqa(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def records(result):
    assert result.exit_code == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def built(kind, folder, name, text):
    (folder / name).write_text(text)
    assert cbsqa("build", kind, folder / name, "--index", folder / "index").exit_code == 0
    return folder / "index"


def nodes():
    for label, rows in (("Person", PERSONS), ("Film", FILMS)):
        yield from ({"id": f"{label}{n}", "label": label, "properties": own} for n, own in enumerate(rows))


PROLOGUE = "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"


@pytest.fixture(scope="module")
def rdf(tmp_path_factory):
    lines = [':budget rdfs:label "budget"@en, "filmbegroting"@nl .']
    for node in nodes():
        values = "; ".join(f":{key} {json.dumps(value)}" for key, value in node["properties"].items())
        lines.append(f":{node['id']} a :{node['label']}; {values} .")
    lines += [f":Person{start} :{kind} :Film{end} ." for start, kind, end in LINKS]
    return built("rdf", tmp_path_factory.mktemp("rdf"), "films.ttl", PROLOGUE + "\n".join(lines))


@pytest.fixture(scope="module")
def cypher(tmp_path_factory):
    links = [
        {"start": f"Person{start}", "type": kind, "end": f"Film{end}", "properties": {"fee": 10 + start + end}}
        for start, kind, end in LINKS
    ]
    document = json.dumps({"nodes": list(nodes()), "relationships": links})
    return built("cypher", tmp_path_factory.mktemp("cypher"), "films.json", document)


@pytest.fixture(scope="module", params=["rdf", "cypher"])
def index(request):
    return OpenedGraph(request.getfixturevalue(request.param))


def test_pairs_are_distinct_of_every_family_and_have_answers(index):
    pairs = graph_pairs(index, 300, 0, GRAPH_LANGUAGES)
    assert len({pair["question"] for pair in pairs}) == 300
    assert Counter(pair["lang"] for pair in pairs) == dict.fromkeys(GRAPH_LANGUAGES, 75)
    lacking = set() if index.whole.facts.schema.property_graph else {"relationship"}
    assert {pair["kind"] for pair in pairs} == {family.name for family in FAMILIES} - lacking
    verdicts = []
    for pair in pairs:
        assert not re.search(r"[][{}~^°|=]|  ", pair["question"])
        assert (pair["expression"] is None) == (pair["kind"] == "unanswerable")
        if pair["expression"]:
            assert not re.search(r"postalCode \((SUM|AVG|SORT|[<>])|(born|released) \(SUM", pair["expression"])
            rows = GraphExecutor(index.store).run(parse(pair["expression"])).rows
            if pair["kind"] == "yes-no":
                verdicts.append(rows[0][0])
            else:
                assert rows and rows != [(0,)], pair
    assert 0.25 < sum(verdicts) / len(verdicts) < 0.75


def test_the_decoder_can_reach_nearly_every_pair(index):
    corpus, missed = GraphCorpus({"": index}), []
    for pair in graph_pairs(index, 60, 1, GRAPH_LANGUAGES):
        try:
            if pair["expression"]:
                GraphTeacher(corpus.grammar(pair), parse(pair["expression"])).teach()
        except UnreachableError:
            missed.append(pair)
    assert len(missed) <= 4, missed


def test_the_seed_decides_and_english_is_the_default(rdf):
    first, again, other = (records(cbsqa("generate", "--index", rdf, "--count", 20, "--seed", n)) for n in (1, 1, 2))
    assert first == again != other
    assert {pair["lang"] for pair in first} == {"en"}


def test_schema_words_come_from_the_glossary_and_the_graphs_own_labels(rdf):
    def text(language):
        return " ".join(pair["question"] for pair in graph_pairs(OpenedGraph(rdf), 150, 0, [language]))

    assert "filmbegroting" in text("nl") and "regisseerde" in text("nl")
    assert "presupuesto" in text("es") and "directed" not in text("es")
    assert "bütçe" in text("tr") and "filmbegroting" not in text("tr")


def test_the_exported_query_gives_the_expressions_answer(index):
    made = records(cbsqa("generate", "--index", index.folder.path, "--count", 25, "--queries", "--set", "films"))
    for pair in filter(lambda pair: pair["expression"] and "LIMIT" not in pair["expression"], made):
        rows = index.store.run(Statement(pair[index.store.language]))
        assert set(map(repr, rows)) == set(map(repr, GraphExecutor(index.store).run(parse(pair["expression"])).rows))
    assert {pair["set"] for pair in made} == {"films"}


def test_a_graph_without_types_gives_what_it_has_and_says_so(tmp_path):
    turtle = PROLOGUE + ':rhine rdfs:label "Rhine"; :length 1233 . :meuse rdfs:label "Meuse"; :length 925 .'
    result = cbsqa("generate", "--index", built("rdf", tmp_path, "rivers.ttl", turtle), "--count", 5000)
    assert "(SELECT (IS ex:rhine) (OUT ex:length (SHOW)))" in [pair["expression"] for pair in records(result)]
    assert "of the 5000 asked for" in result.stderr


@pytest.mark.parametrize(
    ("frame", "said"),
    [
        ("Ada^~In yönetmen~sI", "Ada'nın yönetmeni"),
        ("1994^~DAn önce", "1994'ten önce"),
        ("2.000^~DAn az", "2.000'den az"),
        ("doğum yeri°~lAr~I", "doğum yerlerini"),
        ("ağırlık~sI~A göre", "ağırlığına göre"),
        ("Oslo^~mI", "Oslo mu"),
    ],
)
def test_turkish_endings_follow_the_word(frame, said):
    assert finished(frame, "tr") == said


def test_masks_must_come_back_once_each():
    own = masked('Did X2 pay 1,250.5 for "Tide 9" in New York?', [(35, 43)])
    assert own.text == "Did X1 pay X2 for X3 in X4?"
    assert own.restored("X4: X3, X2, X1", swap_separators=True) == 'New York: "Tide 9", 1.250,5, X2'
    assert [own.restored(text) for text in ("X1 X2 X3", "X1 X2 X3 X4 X4", "X1 X2 X3 X4 X5")] == [None] * 3


def shouting(texts, source, target):
    return [text.upper().replace("X2", "") for text in texts]


def silent(texts, source, target):
    return []


@pytest.fixture
def written(tmp_path):
    film = "(SELECT (IS ex:Film0) (IN ex:DIRECTED (SHOW)))"
    pairs = [("Who directed The Silent Dune?", film), ("Who directed The Silent Dune in 1990?", film), ("Why?", None)]
    lines = [json.dumps({"question": question, "expression": own, "lang": "en"}) for question, own in pairs]
    (tmp_path / "pairs.jsonl").write_text("\n".join(lines))
    return tmp_path / "pairs.jsonl"


def test_a_plug_in_never_sees_names_and_a_lost_mask_drops_the_pair(rdf, written):
    result = cbsqa("generate", written, "--index", rdf, "--translate", "es", "--translator", f"{__name__}:shouting")
    assert [(pair["question"], pair["lang"]) for pair in records(result)] == [
        ("WHO DIRECTED The Silent Dune?", "es"),
        ("WHY?", "es"),
    ]
    assert "left out 1" in result.stderr


def test_a_model_folder_translates(rdf, written, tmp_path):
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({"<pad>": 0, "</s>": 1, "<unk>": 2, "X1": 3}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="</s>").save_pretrained(
        tmp_path / "model"
    )
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=4, d_model=8, d_ff=8, d_kv=4, num_layers=1, decoder_start_token_id=0)
    )
    # It can only write "X1", which suits just the question with one mask.
    model.generation_config.update(suppress_tokens=[0, 2], begin_suppress_tokens=[1], no_repeat_ngram_size=1)
    model.save_pretrained(tmp_path / "model")
    made = records(cbsqa("generate", written, "--index", rdf, "--translate", "de", "--translator", tmp_path / "model"))
    assert [pair["question"] for pair in made] == ["The Silent Dune"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "FILES need --translate"),
        (["--translate", "es"], "needs FILES and --translator"),
        (["--translate", "spanish", "--translator", "a:b"], "language code"),
        (["--translate", "es", "--translator", "json:missing"], "Cannot load the translator"),
        (["--translate", "es", "--translator", f"{__name__}:silent"], "one text for each"),
    ],
)
def test_bad_options_name_their_cause(rdf, written, options, cause):
    result = cbsqa("generate", written, "--index", rdf, *options)
    assert result.exit_code and cause in result.stderr.splitlines()[-1]


def test_graph_options_are_refused_for_tables(demo):
    assert "need the index of a graph" in cbsqa("generate", "--demo", "--queries").stderr
