"""A language model as the policy of a search: it scores the lines that a menu offers, and no others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from cbsqa.errors import InputError
from cbsqa.models.causal.transcripts import SpelledStep, prompt_for
from cbsqa.retrieval.encoder import Floats

Tokens = tuple[int, ...]


class LanguageModel:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.longest: int | None = getattr(network.config, "max_position_embeddings", None)

    def prompt(self, question: str) -> Tokens:
        return tuple(self.tokenizer(prompt_for(question))["input_ids"])

    def tokens(self, lines: Sequence[str]) -> list[Tokens]:
        """Each line by itself, so that its tokens do not depend on what stands before it."""
        texts = [f"{line}\n" for line in lines]
        return list(map(tuple, self.tokenizer(texts, add_special_tokens=False)["input_ids"])) if texts else []

    def policy(self, question: str) -> "CausalPolicy":
        return CausalPolicy(self, question)


def _forks(options: Iterable[Tokens]) -> dict[Tokens, list[int]]:
    """The nodes of the options' trie at which there is a choice, with the tokens to choose from."""
    following = defaultdict(set)
    for option in options:
        for length, token in enumerate(option):
            following[option[:length]].add(token)
    return {node: sorted(tokens) for node, tokens in following.items() if len(tokens) > 1}


def _with_ancestors(nodes: Iterable[Tokens]) -> list[Tokens]:
    found = set()
    for node in nodes:
        while node and node not in found:
            found.add(node)
            node = node[:-1]
    return sorted(found, key=len)


class CausalPolicy:
    """As in decoding with masked logits, the tokens that the menu allows at a fork share all probability there."""

    def __init__(self, model: LanguageModel, question: str) -> None:
        self._model, self._prompt = model, model.prompt(question)
        self._cache: Any = DynamicCache()
        self._cached: list[Tokens] = []
        """For each place in the cache, the text up to and including its token."""

    def __call__(self, steps: Sequence[SpelledStep[Any]]) -> list[Floats]:
        model, end = self._model, self._model.tokenizer.eos_token_id or 0
        contexts = [sum(model.tokens(step.written), self._prompt) for step in steps]
        # With an end, no option is the start of another, whatever the tokenizer makes of line breaks.
        menus = [[(*own, end) for own in model.tokens(step.options)] for step in steps]
        forks = list(map(_forks, menus))
        logits = self._logits([context + node for context, own in zip(contexts, forks, strict=True) for node in own])
        scores = []
        for context, options, own in zip(contexts, menus, forks, strict=True):
            chosen = {
                (*node, token): score
                for node, tokens in own.items()
                for token, score in zip(
                    tokens, logits[context + node][tokens].float().log_softmax(0).tolist(), strict=True
                )
            }
            alike = Counter(options)  # Namesakes read the same, and share their line's probability.
            totals = [sum(chosen.get(option[: n + 1], 0) for n in range(len(option))) for option in options]
            scores.append((totals - np.log([alike[option] for option in options])).astype(np.float32))
        return scores

    @torch.inference_mode()
    def _logits(self, texts: Sequence[Tokens]) -> dict[Tokens, torch.Tensor]:
        """The next token's logits after each text, from one pass in which a token sees only its ancestors."""
        if not (wanted := dict.fromkeys(texts)):
            return {}
        network, nodes = self._model.network, _with_ancestors(wanted)
        if self._model.longest and len(nodes[-1]) > self._model.longest:
            raise InputError(f"The question and its expression exceed the model's {self._model.longest} tokens")
        self._keep(reused := set(nodes).intersection(self._cached).difference(wanted))
        fresh = [node for node in nodes if node not in reused]
        self._cached += fresh
        places = {node: place for place, node in enumerate(self._cached)}
        sees = np.eye(len(places), dtype=bool)
        for node in nodes[1:]:
            sees[places[node]] |= sees[places[node[:-1]]]
        mask = torch.zeros(len(fresh), len(places), dtype=network.dtype)
        mask.masked_fill_(torch.from_numpy(~sees[len(reused) :]), torch.finfo(network.dtype).min)
        inputs = {
            "input_ids": torch.tensor([[node[-1] for node in fresh]]),
            "position_ids": torch.tensor([[len(node) - 1 for node in fresh]]),
            "attention_mask": mask[None, None],
            "logits_to_keep": torch.tensor([places[node] - len(reused) for node in wanted]),
        }
        inputs = {name: own.to(network.device) for name, own in inputs.items()}
        logits = network(**inputs, cache=self._cache, use_cache=True).logits[0]
        return dict(zip(wanted, logits.cpu(), strict=True))

    def _keep(self, nodes: set[Tokens]) -> None:
        """Drops from the cache the lines that no draft took."""
        places = [place for place, node in enumerate(self._cached) if node in nodes]
        self._cached = [self._cached[place] for place in places]
        for layer in self._cache.layers:
            layer.keys, layer.values = layer.keys[:, :, places], layer.values[:, :, places]
