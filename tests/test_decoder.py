"""The constraints, the voting modes and the checkpoint."""

from contextlib import suppress
from datetime import date

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cbsqa import CbsqaError, Engine
from cbsqa.execution import soundness
from cbsqa.execution.refusals import RefusalError
from cbsqa.models.batches import question_batch, step_batch
from cbsqa.models.calibration import Calibration
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.ensemble import Ensemble
from cbsqa.models.grammar import Grammar
from cbsqa.models.inputs import TABLES, QuestionInput, StepInput
from cbsqa.models.network import Network
from cbsqa.models.neural import NeuralDecoder
from cbsqa.models.protocols import Shape
from cbsqa.models.reading import Reading
from cbsqa.models.voting import Trace
from cbsqa.retrieval.retriever import retrieve
from cbsqa.settings import Settings
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import OPERATORS, Join, Operation

PIECES = [
    *"huizenprijs inwoners werkloosheid invoer banen vrouwen windenergie income dwellings inflation ouderen".split(),
    *"Amsterdam Utrecht Bergen Zeeland Nederland Katendrecht Duitsland 2020 1950 nu en samen hoogste laagste".split(),
    *("per provincie", "welke maand", "top 3", "meer dan 500", "van 2015 tot 2019", "na 2021", "Q2 2022", "behalve"),
    *("hoeveel procent", "verschil", "hoeveel gemeenten", "gemiddelde", "15 tot 25 jaar", "(", "'"),
]
QUESTIONS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join)


def grammar_for(engine, question):
    return Grammar(retrieve(engine.index.match(question)), engine.index.graph)


def assert_valid(engine, expression):
    assert parse(str(expression)) == expression
    with suppress(RefusalError):  # Valid, but it needs a choice or would be unsound.
        selections = engine.executor.selections(expression, date.today())
        if isinstance(expression, Operation):
            soundness.check(expression, selections)


@pytest.fixture(scope="module", params=["demo", "greedy"])
def engine(request):
    return request.getfixturevalue(request.param)


@given(QUESTIONS, st.integers(0, 2**31), st.sampled_from([0.02, 0.3, 3]), st.sampled_from(["beam", "offline"]))
@settings(max_examples=40)
def test_any_weights_write_only_valid_expressions(engine, question, seed, scale, voting):
    torch.manual_seed(seed)
    network = Network(engine.index.matcher.index.label_vectors.d).eval()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=scale)
    decoder = NeuralDecoder(Checkpoint(Ensemble([network.frozen()]), "", Calibration()), Settings(voting=voting))
    readings = decoder.read(grammar_for(engine, question))
    assert readings
    assert sum(reading.confidence for reading in readings) <= 1 + 1e-6
    for reading in readings:
        assert_valid(engine, reading.expression)


def test_random_walks_reach_every_form_and_all_are_valid(greedy):
    chance, forms = np.random.default_rng(0), set()
    grammar = grammar_for(
        greedy, "top 3 aandeel inwoners meer dan 500 vrouwen per provincie van 2015 tot 2019 behalve Zeeland"
    )
    for _ in range(700):
        draft = grammar.start()
        while draft.slot != "verdict":
            step = grammar.step(draft)
            kinds = sorted({step.menu.choices[row].kind for row in step.rows} - {"no table"})
            kind = kinds[chance.integers(len(kinds))]
            draft = grammar.advance(
                step, chance.choice([r for r in step.rows if step.menu.choices[r].kind == kind][:4])
            )
        assert_valid(greedy, expression := Reading(grammar, draft).expression)
        forms.add(expression.operator if isinstance(expression, Operation) else type(expression).__name__)
        if isinstance(expression, Operation) and isinstance(expression.operand, Join):
            forms.add("aggregate over a join")
    assert forms == {*OPERATORS, "Value", "Join", "aggregate over a join"}


@given(QUESTIONS, st.sampled_from(["greedy", "neural"]))
@settings(max_examples=120)
def test_any_question_gets_a_figure_from_a_cell_or_a_reason(engines, question, model):
    answer = engines[model].ask(question)
    if answer.status == "answer":
        assert engines[model].run(answer.expression).cells == answer.cells
    else:
        assert (answer.value, answer.cells, bool(answer.reason)) == (None, [], True)


@pytest.fixture(scope="module")
def engines(exact_index):
    return {model: Engine.open(exact_index, model=model) for model in ("greedy", "neural")}


@pytest.mark.parametrize("voting", ["offline", "online"])
@pytest.mark.parametrize("diversity", ["light", "moderate", "high"])
def test_voting_agrees_with_the_beam_on_a_clear_question_and_with_itself(demo, voting, diversity):
    question, path = "Hoeveel vrouwen woonden er in 2020 in Breda?", demo.index.folder.path
    voter = Engine.open(path, voting=voting, diversity=diversity)
    first, second = voter.ask(question), voter.ask(question)
    assert first == second
    assert first.expression == Engine.open(path).ask(question).expression is not None


def test_a_trace_is_as_confident_as_its_weakest_window():
    assert Trace(None, [9, 9, 1, 2, 3, 2, 9, 9]).lowest == 2
    assert Trace(None, [4, 6]).lowest == 5


def test_calibration_learns_how_often_readings_are_right():
    chance, size = np.random.default_rng(0), len(Calibration().weights)
    overconfident = np.zeros((1, size))
    overconfident[0, [0, 12]] = 4, 1
    fitted = Calibration.fit([(overconfident, np.array([chance.random() < 0.6])) for _ in range(1000)])
    assert Calibration().chances(overconfident)[0] > 0.95
    assert fitted.chances(overconfident)[0] == pytest.approx(0.6, abs=0.04)


def test_a_wrong_checkpoint_is_refused_with_the_cause(demo, tmp_path):
    def error(model):
        with pytest.raises(CbsqaError) as caught:
            Engine.open(demo.index.folder.path, model=str(model)).ask("inwoners")
        return str(caught.value)

    (broken := tmp_path / "broken.safetensors").write_bytes(b"not a checkpoint")
    Checkpoint(Ensemble([Network(768).frozen()]), "other/encoder", Calibration()).save(
        other := tmp_path / "other.safetensors"
    )
    assert "Unknown model" in error("gpt")
    assert "not a checkpoint" in error(broken)
    assert "other/encoder" in error(other)


@pytest.mark.parametrize("shape", [TABLES, Shape(5, 3, 2, 7, 4, (6, 9), pair=8, hidden=20)], ids=["tables", "other"])
def test_asking_scores_as_training_does(shape, tmp_path):
    chance = np.random.default_rng(0)

    class Bank:
        vectors = chance.normal(size=(9, 16)).__getitem__
        buckets = chance.integers(3, size=(9, 4)).__getitem__

    def question(words):
        floats = (chance.normal(size=size) for size in (16, shape.question_features, (words, 16)))
        features = chance.random((words, shape.word_features))
        return QuestionInput(*floats, chance.integers(5, size=(words, 2)), features, np.arange(1, words))

    def step(words, rows, channels, features):
        labels, kinds = chance.integers(9, size=3 + rows), chance.integers(shape.kinds, size=rows)
        hits = chance.integers(256, size=(rows, words, channels), dtype=np.uint8)
        state, coverage = chance.random(shape.states), chance.random((words, 3))
        return StepInput(1, state, labels[:3], coverage, kinds, labels[3:], chance.random((rows, features)), hits)

    torch.manual_seed(0)
    network = Network(16, shape).eval()
    for weight in network.parameters():
        weight.data = (0.15 * torch.randn_like(weight)).half().float()
    Checkpoint(Ensemble([network.frozen()]), "encoder", Calibration()).save(tmp_path / "model")
    loaded = Checkpoint.load(tmp_path / "model", shape).network
    questions = [question(4), question(7)]
    for evidence in filter(None, (shape.evidence, shape.table_evidence)):
        steps = [step(6, 5, *evidence), step(3, 2, *evidence), step(6, 3, *evidence)]
        trained, asked = (
            own(own.read(question_batch(questions, device)), step_batch(steps, [1, 0, 1], 6, Bank, device))
            for own, device in ((network, torch.device("cpu")), (loaded, None))
        )
        assert asked.dtype == np.float32
        assert asked == pytest.approx(trained.detach().numpy(), abs=1e-3)
    other = Network(16, shape).half().float().frozen()
    Checkpoint(Ensemble([network.frozen(), other]), "encoder", Calibration()).save(tmp_path / "pair")
    first, second, both = (
        np.exp(own(own.read(question_batch(questions)), step_batch(steps, [1, 0, 1], 6, Bank)))
        for own in (loaded, other, Checkpoint.load(tmp_path / "pair", shape).network)
    )
    assert both == pytest.approx((first + second) / 2, abs=1e-4) and both != pytest.approx(first, abs=1e-3)
    with pytest.raises(CbsqaError, match="not a checkpoint"):
        Checkpoint.load(tmp_path / "model", shape._replace(hidden=shape.hidden + 2))
