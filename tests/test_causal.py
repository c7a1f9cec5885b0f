"""A tiny random language model as the generator: constraints, scores, fine-tuning and loading."""

import json
import shutil
import subprocess
import sys
from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from small_graphs import RIVERS, built
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedTokenizerFast

from cbsqa import Engine
from cbsqa.cli.main import cli
from cbsqa.errors import InputError
from cbsqa.models.causal.loading import load_language_model
from cbsqa.models.causal.table_lines import table_line
from cbsqa.models.causal.transcripts import SpelledStep, Transcribing
from cbsqa.models.training import lora
from cbsqa.models.training.examples import Corpus
from cbsqa.models.training.graphs.examples import GraphCorpus
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Entity, Hop, Is, Type, walk

CITIES = "Which cities lie on the Rhine?"
PAIRS = {
    CITIES: "(SELECT (IS ex:Rhine) (IN ex:on (TYPE ex:City) (SHOW)))",
    "What is the longest river?": "(SELECT (TYPE ex:River) (SHOW) (OUT ex:length (SORT DESC)) (LIMIT 1))",
    "How many rivers are longer than 1000?": "(SELECT (TYPE ex:River) (OUT ex:length (> 1000)) (COUNT (SHOW)))",
    "Who won the cup?": None,
}
HOUSE = "Wat kostte een koophuis in Amsterdam gemiddeld in 2023?"
PRICE = "(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0363)) (DIM Perioden (2023JJ00)))"
SIZES = {"num_hidden_layers": 2, "hidden_size": 48, "num_attention_heads": 2, "initializer_range": 0.1}


def tiny_model(folder, config):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<end>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([RIVERS, HOUSE, *PAIRS], trainer)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>").save_pretrained(folder)
    torch.manual_seed(0)
    sized = config(vocab_size=tokenizer.get_vocab_size(), bos_token_id=0, eos_token_id=0, **SIZES)
    AutoModelForCausalLM.from_config(sized).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("base"), partial(LlamaConfig, intermediate_size=96))


@pytest.fixture(scope="module")
def rivers(tmp_path_factory):
    return built(tmp_path_factory.mktemp("rivers"), RIVERS)


@pytest.fixture(scope="module")
def graph(rivers):
    return Engine.open(rivers).graph.index


def engine_on(graph, **settings):
    """Shares the opened graph, whose encoder is slow to load."""
    engine = Engine.open(graph.folder.path, **settings)
    engine.graph.index = graph
    return engine


@pytest.fixture(scope="module")
def examples(graph):
    records = [{"question": question, "expression": expression} for question, expression in PAIRS.items()]
    found, skipped = lora.text_examples(GraphCorpus({"": graph}), records)
    assert not skipped
    return found


@pytest.mark.parametrize("voting", ["beam", "offline", "online"])
def test_a_random_model_writes_only_valid_expressions_with_the_graphs_names(base, graph, voting):
    engine = engine_on(graph, model=base, voting=voting)
    odd = 'Is "Atlantis" <end> not\non the Meuse, with 3 ships?'
    for question in [CITIES, odd] if voting == "beam" else [CITIES]:
        readings = engine.graph.read(question)
        assert readings and sum(own.confidence for own in readings) <= 1.001
        for reading in readings:
            clauses = list(walk(parse(str(reading.expression)).clauses))
            names = [own.relation for own in clauses if isinstance(own, Hop)]
            names += [name for own in clauses if isinstance(own, Type) for name in own.names]
            names += [t.iri for own in clauses if isinstance(own, Is) for t in own.terms if isinstance(t, Entity)]
            assert names and all(str(Entity(name)) in RIVERS for name in names)
        assert engine.run(str(readings[0].expression)).status == "answer"


@pytest.mark.parametrize("config", [partial(LlamaConfig, intermediate_size=96), GPT2Config])
def test_scores_from_the_shared_cache_equal_masked_decoding_of_each_line_alone(tmp_path, config):
    model = load_language_model(tiny_model(tmp_path, config))
    model.network.float()
    options = ["go ex:on", "go ex:on ex:length", "go ex:motto", "show", "count"]

    def alone(written, line):
        text, total, rivals = sum(model.tokens(written), model.prompt(CITIES)), 0, model.tokens(options)
        for n, token in enumerate(own := model.tokens([line])[0]):
            allowed = sorted({other[n] for other in rivals if other[:n] == own[:n]})
            logits = model.network(torch.tensor([text + own[:n]])).logits[0, -1, allowed]
            total += logits.log_softmax(0)[allowed.index(token)].item()
        return total

    policy = model.policy(CITIES)
    for drafts in [[()], [("show",), ("go ex:on",)], [("go ex:on", "count"), ("all",)], [()]]:
        found = policy([SpelledStep(None, written, options) for written in drafts])
        np.testing.assert_allclose(found, [[alone(own, line) for line in options] for own in drafts], atol=1e-3)
    (namesakes,) = policy([SpelledStep(None, (), ["show", "show"])])
    np.testing.assert_allclose(np.exp(namesakes), [0.5, 0.5], atol=1e-6)


def test_tuning_lowers_the_loss_and_the_folder_answers(base, graph, examples, tmp_path, monkeypatch):
    shutil.copytree(base, tmp_path / "base")
    monkeypatch.chdir(tmp_path)
    losses = lora.fine_tune("base", examples, tmp_path / "adapter", epochs=60, seed=0)
    assert losses[-1] < 0.5 * losses[0]
    monkeypatch.chdir(tmp_path.parent)  # The adapter finds its base from anywhere.
    engine = engine_on(graph, model=str(tmp_path / "adapter"))
    for question, gold in list(PAIRS.items())[:3]:
        assert engine.ask(question).values == engine.run(gold).values != []
    assert engine.ask("Who won the cup?").status != "answer"


def test_an_interrupted_run_resumes_to_the_same_weights(base, examples, tmp_path, monkeypatch):
    def interrupted(items, total, description):
        yield from islice(items, 5)
        raise KeyboardInterrupt

    monkeypatch.setattr(lora, "SAVED_EVERY", 2)
    tune = partial(lora.fine_tune, base, examples * 3, epochs=4, seed=1)
    whole = tune(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        tune(tmp_path / "parts", progress=interrupted)
    with pytest.raises(InputError, match="has not finished"):
        load_language_model(str(tmp_path / "parts"))
    assert tune(tmp_path / "parts") == pytest.approx(whole[4:])
    assert not list((tmp_path / "parts").glob("*.resume"))


def test_tuning_refuses_no_examples_and_a_folder_with_other_files(base, examples, tmp_path):
    with pytest.raises(InputError, match="None of the questions"):
        lora.fine_tune(base, [], tmp_path, epochs=1, seed=0)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="something other than an adapter"):
        lora.fine_tune(base, examples, tmp_path, epochs=1, seed=0)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_tables_are_learned_and_answered_the_same_way(base, demo, tmp_path):
    def cbsqa(*arguments):
        result = CliRunner().invoke(cli, [*map(str, arguments), "--demo"], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    (pairs := tmp_path / "pairs.jsonl").write_text(json.dumps({"question": HOUSE, "expression": PRICE}))
    cbsqa("train", pairs, "--causal", base, "--epochs", 50, "-o", adapter := tmp_path / "adapter")
    assert json.loads(cbsqa("ask", HOUSE, "--json", "--model", adapter))["value"] == demo.run(PRICE).value is not None
    assert Engine.open(demo.index.folder.path, model=str(adapter)).search_tables(HOUSE)[0].id == "DEMO1"


@pytest.mark.parametrize(
    "question", ["Top 3 gemeenten met meer dan 1000 inwoners sinds 2020", "Welk aandeel van de inwoners was vrouw?"]
)
def test_every_choice_for_a_table_has_a_line(demo, question):
    grammar, chance = Corpus({"": demo.index}).grammar({"question": question}), np.random.default_rng(0)
    lines = Transcribing(grammar, partial(table_line, grammar))
    for _ in range(30):
        draft = lines.start()
        while draft.slot != "verdict":
            step = lines.step(draft)
            assert all(step.options) and len(set(step.options)) == len(step.options)
            draft = lines.advance(step, chance.choice([row for row in step.rows if not step.gives_up(row)]))


def test_what_is_no_usable_model_gives_one_line(base, rivers, tmp_path, monkeypatch):
    def error(model):
        with pytest.raises(InputError) as caught:
            Engine.open(rivers, model=str(model)).graph.load()
        assert "\n" not in str(caught.value)
        return str(caught.value)

    def copy(name, *without):
        return shutil.copytree(base, tmp_path / name, ignore=shutil.ignore_patterns(*without))

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for mistyped in ("nueral", "", "models/adaptor", "runs/decoder.safetensors", tmp_path / "gone"):
        assert "Unknown model" in error(mistyped)
    assert "Cannot load the language model 'nobody/nothing'" in error("nobody/nothing")
    assert "config.json" in error("models")
    torch.save({}, copy("pickled", "*.safetensors") / "pytorch_model.bin")
    assert "safetensors" in error("pickled")
    assert "tokenizer" in error(copy("mute", "tokenizer*"))
    (copy("cut") / "model.safetensors").write_bytes(b"cut")
    assert "Cannot load" in error("cut")
    (tmp_path / "models" / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "/moved"}))
    assert "adapter_model.safetensors" in error("models")
    (tmp_path / "models" / "adapter_model.safetensors").touch()
    assert "'/moved'" in error("models")


def test_a_models_own_code_is_never_run(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="custom code"):
        load_language_model(str(folder))
    assert not (tmp_path / "ran").exists()


def test_the_default_decoder_answers_without_torch(demo):
    script = (
        "import sys, cbsqa.backends.graphs; from cbsqa import Engine;"
        f"Engine.open({str(demo.index.folder.path)!r}).ask({HOUSE!r}); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
