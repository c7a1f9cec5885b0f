"""Fine-tunes a causal language model by LoRA, on the lines that the teachers write for each question."""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cbsqa.errors import InputError
from cbsqa.extras import needing
from cbsqa.models.causal.graph_lines import move_line
from cbsqa.models.causal.table_lines import table_line
from cbsqa.models.graphs.moves import Move
from cbsqa.models.training.examples import Corpus, Record, expression_of
from cbsqa.models.training.graphs.examples import GraphCorpus, taught
from cbsqa.models.training.teacher import Teacher
from cbsqa.progress import Progress, silent

with needing("causal"):
    import safetensors.torch
    import torch
    from peft import LoraConfig, get_peft_model

    from cbsqa.models.causal.language_model import Tokens
    from cbsqa.models.causal.loading import ADAPTER_CONFIG, load_base
    from cbsqa.models.training.fitting import restore_state, training_state

RANK = 16
BATCH_SIZE = 8
RATE_TIMES_WIDTH = 0.5
"""A wider model needs a lower learning rate: this gives 9e-4 at 135 million parameters, and 1e-4 at 7 billion."""
SAVED_EVERY = 25
_UNSCORED = -100


class TextExample(NamedTuple):
    question: str
    lines: tuple[str, ...]


def _graph_lines(corpus: GraphCorpus, record: Record) -> list[str]:
    grammar = corpus.grammar(record)
    draft, lines = grammar.start(), []
    if not record.get("expression"):
        return [move_line(draft, Move("nothing"))]
    for move in taught(grammar, record["expression"]).draft.moves:
        lines.append(move_line(draft, move))
        draft = draft.after(move)
    return lines


def _table_lines(corpus: Corpus, record: Record) -> list[str]:
    gold = expression_of(record) if record.get("expression") else None
    grammar = corpus.grammar(record, gold)
    if gold is None:
        start = grammar.step(grammar.start())
        return [table_line(grammar, start, row) for row in start.rows.tolist() if start.gives_up(row)]
    return [table_line(grammar, lesson.step, lesson.taken) for lesson in Teacher(grammar, gold).lessons()]


def text_examples(
    corpus: Corpus | GraphCorpus, records: Sequence[Record], progress: Progress = silent
) -> tuple[list[TextExample], dict[str, str]]:
    """The examples, and the cause for each question that cannot be one."""
    examples, skipped = [], {}
    for record in progress(records, len(records), "Preparing questions"):
        try:
            lines = _graph_lines(corpus, record) if isinstance(corpus, GraphCorpus) else _table_lines(corpus, record)
            examples.append(TextExample(record["question"], tuple(lines)))
        except InputError as error:
            skipped[record["question"]] = str(error)
    return examples, skipped


_Pair = tuple[Tokens, Tokens]


def _batches(pairs: Sequence[_Pair], epochs: int, seed: int) -> list[list[_Pair]]:
    """Texts of about one length go together, which keeps padding small."""
    chance, batches = random.Random(seed), []
    for _ in range(epochs):
        order = sorted(pairs, key=lambda pair: sum(map(len, pair)) + 6 * chance.random())
        epoch = [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]
        batches += chance.sample(epoch, len(epoch))
    return batches


def _loss(network: Any, batch: Sequence[_Pair]) -> torch.Tensor:
    """Per token of the lines. Padding comes last, where no scored token sees it."""

    def padded(rows: list[Tokens], filler: int) -> torch.Tensor:
        tensors = list(map(torch.tensor, rows))
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler).to(network.device)

    first = min(len(prompt) for prompt, _ in batch)
    inputs = padded([prompt + lines for prompt, lines in batch], 0)[:, :-1]
    labels = padded([(_UNSCORED,) * (len(prompt) - first) + lines for prompt, lines in batch], _UNSCORED)
    with torch.autocast(network.device.type, torch.bfloat16, enabled=network.dtype == torch.bfloat16):
        logits = network(input_ids=inputs, use_cache=False, logits_to_keep=labels.shape[1]).logits
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), ignore_index=_UNSCORED)


def check_output(output: Path) -> None:
    """An earlier adapter may be replaced, but nothing else is written over."""
    is_ours = output.is_dir() and all(own.suffix in (".resume", ".new") for own in output.iterdir())
    if output.exists() and not is_ours and not (output / ADAPTER_CONFIG).is_file():
        raise InputError(f"{output} holds something other than an adapter; give a new or empty folder")


def fine_tune(
    name: str, examples: Sequence[TextExample], output: Path, *, epochs: int, seed: int, progress: Progress = silent
) -> list[float]:
    """Writes the adapter's folder, and returns the loss of each batch of this run. An interrupted run resumes."""
    check_output(output)
    model = load_base(name)
    pairs = [(model.prompt(own.question), sum(model.tokens(own.lines), ())) for own in examples]
    if not (pairs := [pair for pair in pairs if not model.longest or sum(map(len, pair)) <= model.longest]):
        raise InputError("None of the questions can be trained on: each needs an expression that fits its index")
    base = str(Path(name).resolve()) if Path(name).is_dir() else name
    torch.manual_seed(seed)
    config = LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
    network: Any = get_peft_model(model.network, config)
    network.peft_config["default"].base_model_name_or_path = base
    weights: Any = torch.nn.ParameterList(own for own in network.parameters() if own.requires_grad)
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0, fused=True)
    identity = hashlib.sha256(msgspec.json.encode([base, epochs, seed, pairs])).hexdigest()[:8]
    state_file, done = output / f"{identity}.resume", 0
    output.mkdir(parents=True, exist_ok=True)
    if state_file.exists():
        saved = safetensors.torch.load_file(state_file)
        done = int(saved["batches"])
        restore_state(weights, optimiser, saved)
    batches, losses = _batches(pairs, epochs, seed), []
    for number, batch in enumerate(progress(batches[done:], len(batches) - done, "Fine-tuning"), done + 1):
        share = number / len(batches)
        optimiser.param_groups[0]["lr"] = (
            RATE_TIMES_WIDTH / network.config.hidden_size * min(share / 0.04, 1.02 - share)
        )
        optimiser.zero_grad()
        (loss := _loss(network, batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
        losses.append(loss.item())
        if number % SAVED_EVERY == 0:
            draft = state_file.with_suffix(".new")
            safetensors.torch.save_file(dict(training_state(weights, optimiser), batches=torch.tensor(number)), draft)
            draft.replace(state_file)
    network.save_pretrained(output, save_embedding_layers=False)
    state_file.unlink(missing_ok=True)
    return losses
