"""Texts as the encoder's token numbers."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

MAX_TOKENS = 128
TOKENIZER_FILE = "tokenizer.json"
RULES_FILE = "tokenizer-rules.json"
_PIECES_FILE = "tokenizer-pieces.npy"


def split_tokenizer(folder: Path) -> None:
    """Writes a Unigram tokenizer's pieces apart from its rules; for another kind the rules are null."""
    settings, rules = json.loads((folder / TOKENIZER_FILE).read_bytes()), None
    model = settings["model"]
    if model["type"] == "Unigram" and model["unk_id"] is not None and not model["byte_fallback"]:
        pieces = sorted((text.encode(), number, score) for number, (text, score) in enumerate(model["vocab"]))
        width = max(len(text) for text, _, _ in pieces)
        np.save(folder / _PIECES_FILE, np.array(pieces, [("text", f"S{width}"), ("id", "i8"), ("score", "f8")]))
        rules = {
            "tokenizer": json.dumps(settings | {"model": model | {"vocab": [["", 0]], "unk_id": 0}}),
            "unknown": model["unk_id"],
            "lowest": min(score for _, _, score in pieces),
            "longest": max(len(text) for text, _ in model["vocab"]),
        }
    (draft := folder / f"{RULES_FILE}.new").write_text(json.dumps(rules))
    draft.replace(folder / RULES_FILE)


class _PerWord:
    """Gives a Unigram model only the pieces that occur in a word, which changes nothing in the outcome.

    Loading the default encoder's 250,000 pieces would take a third of a one-shot question's time.
    """

    def __init__(self, folder: Path, tokenizer: str, unknown: int, lowest: float, longest: int) -> None:
        self._rules, self._unknown, self._lowest, self._longest = (
            Tokenizer.from_str(tokenizer),
            unknown,
            lowest,
            longest,
        )
        self._pieces = np.asarray(np.load(folder / _PIECES_FILE, mmap_mode="r"))
        self._markers = [token.content for token in self._rules.get_added_tokens_decoder().values()]
        self._frame = self._rules.encode("").ids
        self._word = lru_cache(maxsize=30_000)(self._cut)

    def ids(self, text: str) -> list[int] | None:
        """None for a text that needs the whole tokenizer."""
        rules = self._rules
        plain = rules.normalizer.normalize_str(text) if rules.normalizer else text
        if len(self._frame) != 2 or not rules.pre_tokenizer or any(marker in plain for marker in self._markers):
            return None
        ids = [number for word, _ in rules.pre_tokenizer.pre_tokenize_str(plain) for number in self._word(word)]
        return [self._frame[0], *ids[: MAX_TOKENS - 2], self._frame[1]]

    def _cut(self, word: str) -> list[int]:
        lengths = range(1, min(len(word), self._longest) + 1)
        texts = self._pieces["text"]
        parts = np.array([word[at : at + n].encode() for n in lengths for at in range(len(word) - n + 1)], texts.dtype)
        rows = texts.searchsorted(parts).clip(max=len(texts) - 1)
        found = self._pieces[sorted(set(rows[texts[rows] == parts].tolist()))].tolist()
        # An unknown character is scored by the rarest piece of all.
        model = Unigram([("", self._lowest), *((text.decode(), score) for text, _, score in found)], 0, False)
        return [found[token.id - 1][1] if token.id else self._unknown for token in model.tokenize(word)]


class Tokens:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        rules = json.loads((folder / RULES_FILE).read_bytes())
        self._per_word = _PerWord(folder, **rules) if rules else None

    @cached_property
    def _whole(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._folder / TOKENIZER_FILE))

    def padded(self, texts: Sequence[str]) -> dict[str, list[list[int]]]:
        """The encoder's inputs."""
        if len(texts) == 1 and self._per_word and (ids := self._per_word.ids(texts[0])):
            return {"ids": [ids], "mask": [[1] * len(ids)]}
        encodings = self._whole.encode_batch(list(texts)) if len(texts) > 1 else [self._whole.encode(texts[0])]
        return {"ids": [item.ids for item in encodings], "mask": [item.attention_mask for item in encodings]}
