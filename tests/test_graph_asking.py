"""The shipped decoder on graphs that it has never seen, and training a new one."""

import json

import pytest
from click.testing import CliRunner
from studio_graphs import grammar_of, studio

from cbsqa import CbsqaError, Engine
from cbsqa.cli.main import cli
from cbsqa.models.decoders import SHIPPED_CHECKPOINT
from cbsqa.models.graphs.reading import GraphReading
from cbsqa.models.training.graphs.teacher import GraphTeacher
from cbsqa.retrieval.graphs.glosses import glosses
from cbsqa.sexpr.graphs.parser import parse


@pytest.fixture(scope="module", params=["rdf", "cypher"])
def engine(request, tmp_path_factory):
    return Engine.open(studio(tmp_path_factory, request.param).folder.path)


def firsts(answer):
    return {row[0] for row in answer.record_texts}


@pytest.mark.parametrize(
    ("question", "language", "expected"),
    [
        ("Who directed Silent Dune?", "en", {"Cora Quill"}),
        ("Wie heeft Silent Dune geregisseerd?", "nl", {"Cora Quill"}),
        ("¿Quién dirigió Silent Dune?", "es", {"Cora Quill"}),
        ("Silent Dune filmini kim yönetti?", "tr", {"Cora Quill"}),
        ("Which film has the highest budget?", "en", {"Hollow Tide"}),
        ("Which films have a budget of more than 100?", "en", {"Silent Dune", "Hollow Tide"}),
        ("How many people live in Germany?", "en", {"2"}),
        ("Does Ada Holt live in Norway?", "en", {"true"}),
        ("Does Ada Holt live in Germany?", "en", {"false"}),
    ],
)
def test_a_new_graph_needs_no_training(engine, question, language, expected):
    answer = engine.ask(question)
    assert (answer.status, answer.language, firsts(answer)) == ("answer", language, expected)
    assert engine.run(answer.expression).records == answer.records


@pytest.mark.parametrize("voting", ["offline", "online"])
def test_voting_agrees_on_a_plain_question(engine, voting):
    voter = Engine.open(engine.backend.index.folder.path, voting=voting)
    assert firsts(voter.ask("Who directed Silent Dune?")) == {"Cora Quill"}


@pytest.mark.parametrize("question", ["Who directed Zorblax?", "What will the weather be like tomorrow?", "?!"])
def test_no_answer_to_what_the_graph_lacks(engine, question):
    answer = engine.ask(question)
    assert answer.status != "answer" and answer.reason
    assert (answer.values, answer.expression) == ([], None)


DIRECTOR = "(SELECT (IS ex:dune) (IN ex:DIRECTED (SHOW)))"


@pytest.mark.parametrize(
    ("question", "gold", "dropped"),
    [
        ("Who directed Silent Dune?", DIRECTOR, []),
        ("Who directed Silent Dune in 1987?", DIRECTOR, ["1987"]),
        ("Who did not direct Silent Dune?", DIRECTOR, ["not"]),
        ("Who directed Silent Dune for Zorblax?", DIRECTOR, ["Zorblax"]),
        ("Which sandwiches spoil beside Silent Dune?", DIRECTOR, ["sandwiches", "spoil", "beside"]),
        ("Where does Dr. Ada Holt live?", "(SELECT (IS ex:ada) (OUT ex:LIVES_IN (SHOW)))", []),
        (
            "Who does not live in Germany?",
            "(SELECT (IS ex:germany) (IN ex:LIVES_IN (SHOW) (NOT (OUT ex:DIRECTED))))",
            ["not"],
        ),
    ],
)
def test_what_a_reading_leaves_out(tmp_path_factory, question, gold, dropped):
    grammar = grammar_of(studio(tmp_path_factory, "rdf"), question)
    teacher = GraphTeacher(grammar, parse(gold))
    teacher.teach()
    assert GraphReading(grammar, teacher.draft, 0).dropped == dropped


def test_one_things_values_are_not_added_up(tmp_path_factory):
    grammar = grammar_of(studio(tmp_path_factory, "rdf"), "What is the total budget of Silent Dune?")
    teacher = GraphTeacher(grammar, parse("(SELECT (IS ex:dune) (OUT ex:budget (SUM (SHOW))))"))
    with pytest.raises(CbsqaError, match="'SUM'"):
        teacher.teach()


@pytest.mark.parametrize(
    ("word", "language", "english"),
    [("ülkelerinde", "tr", "country"), ("montañas", "es", "mountain"), ("Keulen", "nl", "cologne")],
)
def test_an_inflected_word_finds_its_gloss(word, language, english):
    assert english in glosses(word, language)


def test_a_checkpoint_for_tables_is_refused(engine):
    with pytest.raises(CbsqaError, match="this kind of index"):
        Engine.open(engine.backend.index.folder.path, model=str(SHIPPED_CHECKPOINT)).ask("Who directed Silent Dune?")


def test_training_learns_a_wording_from_gold_sparql(tmp_path_factory, tmp_path):
    index, model = str(studio(tmp_path_factory, "rdf").folder.path), str(tmp_path / "model.safetensors")
    sparql = "SELECT ?x {{ <http://example.org/{}> <http://example.org/budget> ?x }}"
    films = {"dune": "Silent Dune", "echo": "Amber Echo", "tide": "Hollow Tide"}
    lines = [
        {"question": f"What is the zork of {title}?", "sparql": sparql.format(own)} for own, title in films.items()
    ]
    lines = [*lines * 40, {"question": "Nonsense", "sparql": "SELECT"}]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    options = ["--index", index, "--generate", "30", "--epochs", "6", "--networks", "2", "-o", model]
    result = CliRunner().invoke(cli, ["train", str(tmp_path / "pairs.jsonl"), *options])
    assert result.exit_code == 0 and "Skipped 'Nonsense'" in result.output, result.output
    assert Engine.open(index, model=model).ask("What is the zork of Amber Gate?").values == [80]
