"""The training loop. It saves its state after each epoch, and resumes from there."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from cbsqa.models.batches import Labels, question_batch, step_batch
from cbsqa.models.inputs import TABLES
from cbsqa.models.network import Network, step_log_sum
from cbsqa.models.protocols import Shape
from cbsqa.models.training.examples import Example
from cbsqa.progress import Progress

BATCH_SIZE = 32
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
SMOOTHING = 0.02
"""Gold expressions hold mistakes, so a little probability goes to every choice."""


@dataclass(frozen=True)
class Schedule:
    epochs: int = 8
    seed: int = 0
    networks: int = 1
    """How many to train, from consecutive seeds."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def batch_loss(network: Network, examples: Sequence[Example], labels: Labels, device: torch.device) -> Tensor:
    questions = question_batch([example.question for example in examples], device)
    read, loss = network.read(questions), torch.zeros((), device=device)
    channels = network.shape.evidence[0]
    for tables in (True, False):
        chosen = [
            (n, t) for n, e in enumerate(examples) for t in e.targets if (t.step.hits.shape[2] != channels) == tables
        ]
        if not chosen:
            continue
        batch = step_batch(
            [t.step for _, t in chosen], [n for n, _ in chosen], questions.active.shape[1], labels, device
        )
        scores = network(read, batch)
        right = torch.from_numpy(np.concatenate([t.right for _, t in chosen])).to(device)
        after_table = network.shape.table_evidence and not tables
        blank = scores.new_zeros(len(chosen))
        any_right = step_log_sum(scores.masked_fill(~right, -1e4), batch)
        all_right = blank.index_add(0, batch.row_steps, scores * right) / blank.index_add(
            0, batch.row_steps, right.float()
        )
        uniform = blank.scatter_reduce(0, batch.row_steps, scores.clamp(min=-9), "mean", include_self=False)
        every = torch.tensor([t.every for _, t in chosen], device=device)
        weights = torch.tensor(
            [examples[n].weight * (examples[n].cell_weight if after_table else 1) for n, _ in chosen], device=device
        )
        loss = loss - (weights * (torch.where(every, all_right, any_right) + SMOOTHING * uniform)).sum()
    return loss / len(examples)


def _batches(examples: Sequence[Example], chance: random.Random) -> list[list[Example]]:
    """Questions of about one length go together, which keeps padding small."""
    order = sorted(examples, key=lambda example: len(example.question.active) + 5 * chance.random())
    batches = [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]
    chance.shuffle(batches)
    return batches


def training_state(network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> Iterator[tuple[str, Tensor]]:
    for name, weight in network.named_parameters():
        yield name, weight.data
        yield from ((f"{name}/{key}", value) for key, value in optimiser.state[weight].items())


def restore_state(network: torch.nn.Module, optimiser: torch.optim.Optimizer, saved: dict[str, Tensor]) -> None:
    for name, weight in network.named_parameters():
        weight.data.copy_(saved[name])
        own = {key.partition("/")[2]: value for key, value in saved.items() if key.startswith(f"{name}/")}
        optimiser.state[weight] = {key: value.to(weight.device).clone() for key, value in own.items()}


def fit(
    examples_for: Callable[[random.Random], Sequence[Example]],
    labels: Labels,
    schedule: Schedule,
    state_file: Path,
    progress: Progress,
    shape: Shape = TABLES,
) -> Network:
    """`examples_for` draws one epoch's examples. `state_file` must be specific to the data and the schedule."""
    torch.manual_seed(schedule.seed)
    device = best_device()
    network = Network(labels.vectors(np.zeros(1, np.int64)).shape[1], shape).to(device).train()
    optimiser = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    done = 0
    if state_file.exists():
        saved = safetensors.torch.load_file(state_file)
        done = int(saved["epochs"])
        restore_state(network, optimiser, saved)
    for epoch in range(done, schedule.epochs):
        chance = random.Random(f"{schedule.seed} {epoch}")
        torch.manual_seed(chance.getrandbits(32))
        batches = _batches(examples_for(chance), chance)
        for number, batch in enumerate(progress(batches, len(batches), f"Epoch {epoch + 1} of {schedule.epochs}"), 1):
            share = (epoch + number / len(batches)) / schedule.epochs
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(share / 0.03, 1.01 - share)
            optimiser.zero_grad()
            batch_loss(network, batch, labels, device).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
            optimiser.step()
        draft = state_file.with_suffix(".new")
        safetensors.torch.save_file(dict(training_state(network, optimiser), epochs=torch.tensor(epoch + 1)), draft)
        draft.replace(state_file)
    return network.cpu().eval()
