"""Translates questions with their names, quoted texts and numbers masked, so that the expression still fits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from babel import Locale
from babel.numbers import get_decimal_symbol

from cbsqa.errors import InputError
from cbsqa.extras import needing
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.graphs.matching import GraphMatches
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
from cbsqa.retrieval.graphs.words import quotations
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Clause, Compare, Entity, Is, Query, walk
from cbsqa.text import tidy

Span = tuple[int, int]
_BATCH = 16
_MASK = re.compile(r"\bX(\d+)\b")
"""Translation models copy a short code more faithfully than brackets or signs."""
_NUMBER = re.compile(r"(?<!\w)\d+(?:[-.,:/]\d+)*(?!\w)")


class Translator(Protocol):
    def __call__(self, texts: Sequence[str], source: str, target: str, /) -> Sequence[str]:
        """One translation for each text. The languages are codes such as "en"."""


class Masked(NamedTuple):
    text: str
    hidden: list[str]

    def restored(self, translation: str, swap_separators: bool = False) -> str | None:
        """None unless every mask came back exactly once."""
        if sorted(_MASK.findall(translation)) != sorted(str(own) for own in range(1, len(self.hidden) + 1)):
            return None
        swapped = str.maketrans(".,", ",.") if swap_separators else {}
        hidden = [own.translate(swapped) if _NUMBER.fullmatch(own) else own for own in self.hidden]
        return tidy(_MASK.sub(lambda mask: hidden[int(mask[1]) - 1], translation)) or None


def masked(question: str, names: Iterable[Span] = ()) -> Masked:
    quoted = [(start - 1, end + 1) for start, end in quotations(question)]
    found = [own.span() for pattern in (_NUMBER, _MASK) for own in pattern.finditer(question)]
    spans: list[Span] = []
    for start, end in sorted([*names, *quoted, *found]):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    text = question
    for number, (start, end) in reversed(list(enumerate(spans, 1))):
        text = f"{text[:start]}X{number}{text[end:]}"
    return Masked(text, [question[start:end] for start, end in spans])


def _names(clauses: Sequence[Clause]) -> Iterator[str]:
    for clause in walk(clauses):
        if isinstance(clause, Is):
            yield from (term.iri if isinstance(term, Entity) else str(term) for term in clause.terms)
        elif isinstance(clause, Compare) and isinstance(clause.operand, Query):
            yield from _names(clause.operand.clauses)


def _name_spans(matches: GraphMatches, query: Query) -> list[Span]:
    """Where `matches.text` mentions the entities and texts of its expression."""
    facts, names, spans = matches.graph.facts, set(_names(query.clauses)), dict[str, Span]()
    for mention in matches.mentions:
        for name in names & {facts.texts.text(mention.node), facts.label_texts.text(mention.label)}:
            # Linking skips a name's minor words, as in "The Matrix".
            label = facts.label_texts.text(mention.label)
            start, end = matches.words[mention.positions[0]].start, matches.words[mention.positions[-1]].end
            whole = matches.text.find(label, max(0, end - len(label)), start + len(label))
            spans.setdefault(name, (start, end) if whole < 0 else (whole, whole + len(label)))
    return list(spans.values())


def masked_question(index: OpenedGraph, question: str, expression: str | None) -> Masked:
    matches = index.match(question) if expression else None
    return masked(matches.text, _name_spans(matches, parse(expression))) if matches and expression else masked(question)


def translated(
    questions: Sequence[Masked], source: str, target: str, translator: Translator, progress: Progress = silent
) -> Iterator[str | None]:
    """None for a question whose masks the translator lost."""
    swap_separators = get_decimal_symbol(source) != get_decimal_symbol(target)
    starts = range(0, len(questions), _BATCH)
    for start in progress(starts, len(starts), "Translating"):
        batch = questions[start : start + _BATCH]
        texts = translator([own.text for own in batch], source, target)
        if (
            not isinstance(texts, list | tuple)
            or len(texts) != len(batch)
            or not all(isinstance(t, str) for t in texts)
        ):
            raise InputError("The translator must return a list with one text for each text that it gets")
        yield from (own.restored(text, swap_separators) for own, text in zip(batch, texts, strict=True))


class ModelTranslator:
    """A sequence-to-sequence model of Hugging Face: one for a language pair, or T5, which is told the languages."""

    def __init__(self, name: str) -> None:
        with needing("train"):
            import torch  # noqa: F401
            from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = AutoModelForSeq2SeqLM.from_pretrained(name)
        except (OSError, ValueError, ImportError) as error:
            raise InputError(
                f"Cannot load the translation model {name}: {str(error).strip().splitlines()[0]}"
            ) from error

    def __call__(self, texts: Sequence[str], source: str, target: str, /) -> list[str]:
        if self._model.config.model_type == "t5":
            task = f"translate {Locale.parse(source).english_name} to {Locale.parse(target).english_name}: "
            texts = [task + text for text in texts]
        inputs = self._tokenizer(list(texts), return_tensors="pt", padding=True, return_token_type_ids=False)
        written = self._model.generate(**inputs, max_length=2 * inputs["input_ids"].shape[1] + 10, do_sample=False)
        return self._tokenizer.batch_decode(written, skip_special_tokens=True)


def load_translator(name: str) -> Translator:
    """`module:function`, or a model's name or folder."""
    if not (plug_in := re.fullmatch(r"(\w[\w.]*):(\w+)", name)):
        return ModelTranslator(name)
    try:
        function = getattr(import_module(plug_in[1]), plug_in[2])
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot load the translator {name}: {error}") from error
    if not callable(function):
        raise InputError(f"The translator {name} is not a function")
    return function
