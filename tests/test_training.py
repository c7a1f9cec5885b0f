import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from cbsqa import Engine
from cbsqa.cli.main import cli
from cbsqa.models.training import fitting
from cbsqa.models.training.generator import Generator
from cbsqa.question_files import read_records
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import values_of

TRAINING = Path(__file__).parents[1] / "training"


def cbsqa(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, demo):
    path = tmp_path_factory.mktemp("pairs") / "pairs.jsonl"
    assert cbsqa("generate", "--demo", "--count", 250, "-o", path).exit_code == 0
    return path


def train(pairs, output, *options):
    result = cbsqa("train", "--demo", pairs, "-o", output, *options)
    assert result.exit_code == 0, result.output
    return output.read_bytes()


def test_generated_pairs_are_distinct_executable_and_of_every_family(greedy):
    held_out = ["83625NED", "84799NED"]
    made = list(Generator(greedy.index, seed=1, held_out=held_out).pairs(200))
    assert len({pair["question"] for pair in made}) == 200
    assert {pair["lang"] for pair in made} == {"nl", "en"}
    families = {"plain", "subordinate", "conjunctive", "disjunctive", "comparative", "superlative", "numeric"}
    assert {pair["kind"] for pair in made} == families
    for pair in made:
        answer = greedy.run(pair["expression"])
        assert answer.status == "answer", pair
        assert not {table.id for table in answer.justification.tables} & set(held_out)


def test_generation_follows_its_seed_and_makes_unanswerable_questions(exact_index):
    def made(seed):
        return cbsqa("generate", "--index", exact_index, "--count", 40, "--seed", seed).stdout

    first = made(3)
    assert first == made(3) != made(4)
    assert any(json.loads(line)["expression"] is None for line in first.splitlines())


def test_the_written_questions_keep_off_the_held_out_tables():
    held_out = set((TRAINING / "held-out-tables.txt").read_text().split())
    records = [record for path in TRAINING.glob("questions/*.jsonl") for record in read_records(path)]
    tables = {
        value.table for record in records if record["expression"] for value in values_of(parse(record["expression"]))
    }
    assert len(tables) > 500
    assert not tables & held_out


def test_the_held_out_tables_are_those_of_locust_dev_and_half_of_the_exact_set(shared):
    held_out = set((TRAINING / "held-out-tables.txt").read_text().split())
    development = "".join(path.read_text() for path in shared.glob("cbs/questions/locust-*-dev.jsonl"))
    exact = {path.name for path in shared.glob("cbs/tables/*")}
    assert set(re.findall(r"VALUE (\S+)", development)) <= held_out
    assert 2 * len(exact & held_out) >= len(exact)


def test_training_teaches_the_decoder(pairs, demo, tmp_path):
    train(pairs, model := tmp_path / "model.safetensors", "--epochs", 25)
    answer = Engine.open(demo.index.folder.path, model=str(model)).ask("bevolking vrouwen in Breda in 2019")
    best = answer.expression or answer.alternatives[0].expression
    assert (
        best == "(VALUE DEMO2 (MSR (Bevolking)) (DIM Geslacht (4000)) (DIM RegioS (GM0758)) (DIM Perioden (2019JJ00)))"
    )


def test_training_follows_its_seed_and_resumes(pairs, tmp_path, monkeypatch):
    whole = train(pairs, tmp_path / "whole.safetensors", "--epochs", 3)
    assert whole != train(pairs, tmp_path / "other.safetensors", "--epochs", 3, "--seed", 1)

    epochs, batches = [], fitting._batches

    def interrupted_in_the_third(*arguments):
        epochs.append(1)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return batches(*arguments)

    monkeypatch.setattr(fitting, "_batches", interrupted_in_the_third)
    output = tmp_path / "resumed.safetensors"
    assert cbsqa("train", "--demo", pairs, "-o", output, "--epochs", 3).exit_code == 1
    assert not output.exists()
    assert train(pairs, output, "--epochs", 3) == whole
    assert len(epochs) == 4
    assert not list(tmp_path.glob("*.resume"))


def test_an_adapted_encoder_comes_with_its_own_index(pairs, demo, tmp_path):
    train(pairs, model := tmp_path / "model.safetensors", "--epochs", 1, "--adapt", "--adapt-steps", 3)
    adapted = Engine.open(tmp_path / "model.index", model=str(model))
    assert adapted.index.manifest.encoder == str(tmp_path / "model.encoder")
    assert adapted.ask("inwoners van Breda").demo
    before, after = (engine.index.matcher.encoder.encode(["bevolking"])[0] for engine in (demo, adapted))
    assert 0.9 < before @ after < 0.99999


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"question": "inwoners"}, 'needs an "expression"'),
        ({"question": "inwoners", "expression": "(VALUE NONE (MSR (x)))"}, "None of the questions"),
    ],
)
def test_unusable_questions_get_one_clear_line(demo, tmp_path, line, message):
    (path := tmp_path / "questions.jsonl").write_text(json.dumps(line))
    result = cbsqa("train", "--demo", path, "-o", tmp_path / "model.safetensors")
    assert (result.exit_code, message in result.stderr) == (1, True)
