"""Continues an encoder's masked-language training on the text of an index."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import torch
from torch import nn

from cbsqa.models.training.fitting import best_device
from cbsqa.progress import Progress
from cbsqa.retrieval.encoder_export import load_pretrained
from cbsqa.retrieval.opened_index import OpenedIndex

BATCH_SIZE = 32
MAX_TOKENS = 32
MASKED_SHARE = 0.15
LEARNING_RATE = 2e-5
HEAD_LEARNING_RATE = 1e-3


def text_of(indexes: Iterable[OpenedIndex]) -> list[str]:
    """The labels and descriptions of more than one word."""
    labels = (own for index in indexes for own in index.matcher.index.names.labels.values())
    return sorted({text for own in labels for text in own if " " in text})


def adapt_encoder(name: str, texts: Sequence[str], folder: Path, steps: int, seed: int, progress: Progress) -> None:
    """Saves the adapted encoder in `folder`, which any `--encoder` option then takes."""
    torch.manual_seed(seed)
    chance, device = random.Random(seed), best_device()
    model = load_pretrained(name).to(device).train()
    tokenizer, encoder = model.tokenizer, cast(Any, model[0].auto_model)
    # Sentence encoders come without a masked-language head. This one predicts among the tokens that the texts
    # have, against the frozen input embeddings: a twentieth of the work of a multilingual vocabulary.
    embeddings = encoder.get_input_embeddings().requires_grad_(False).weight
    tokens = torch.tensor(
        sorted({token for ids in tokenizer(list(texts))["input_ids"] for token in ids}), device=device
    )
    width = embeddings.shape[1]
    head = nn.Sequential(nn.Linear(encoder.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width)).to(device)
    body = [weight for weight in encoder.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(body, LEARNING_RATE)
    optimiser.add_param_group({"params": list(head.parameters()), "lr": HEAD_LEARNING_RATE})
    for _ in progress(range(steps), steps, "Adapting the encoder"):
        batch = tokenizer(
            chance.choices(texts, k=BATCH_SIZE),
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_special_tokens_mask=True,
            return_tensors="pt",
        ).to(device)
        ids = batch["input_ids"]
        masked = (torch.rand(ids.shape, device=device) < MASKED_SHARE) & (batch["special_tokens_mask"] == 0)
        if masked.any():
            states = encoder(
                input_ids=ids.masked_fill(masked, tokenizer.mask_token_id), attention_mask=batch["attention_mask"]
            )
            scores = head(states.last_hidden_state[masked]) @ embeddings[tokens].T
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, torch.searchsorted(tokens, ids[masked])).backward()
            nn.utils.clip_grad_norm_(body, 1)
            optimiser.step()
    draft = folder.with_name(f"{folder.name}.new")
    model.cpu().save(str(draft), create_model_card=False)
    draft.rename(folder)
