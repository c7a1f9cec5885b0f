"""Fine-tunes a causal language model on the Cypher pairs, and scores it with and without constraints.

The adapter and each finished row are kept in the results folder, so that a run resumes.
Empty that folder after changing the options, the code or an index.
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

import torch
from graphs import INDEXES, Questions, _table, is_held_out_pair
from transformers import DynamicCache

from cbsqa import Engine
from cbsqa.cli.options import show_progress
from cbsqa.errors import CbsqaError, ExpressionError
from cbsqa.eval.graphs.evaluation import BEST, evaluate
from cbsqa.eval.graphs.gold import expression_of
from cbsqa.graph_questions import GraphQuestion
from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.models.causal.graph_lines import VERBS, graph_line, link_name, node_name, short_name, spot_names
from cbsqa.models.causal.language_model import LanguageModel
from cbsqa.models.causal.loading import load_language_model
from cbsqa.models.graphs.decoders import CausalGraphDecoder, GraphDecoder
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.moves import KINDS, OPERATORS, Move, Slot
from cbsqa.models.graphs.reading import GraphReading
from cbsqa.models.training import lora
from cbsqa.models.training.graphs.examples import GraphCorpus, whole_graph
from cbsqa.retrieval.graphs.linking import Evidence, Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.settings import Settings, Voting
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import FUNCTIONS, NUMBER, Hop, Type, walk
from cbsqa.sources.graphs.store import VIA
from cbsqa.text import tidy

GRAPHS = INDEXES["cypher"]
MOST_TOKENS, LONGEST_LINE = 150, 30
SHARES = {
    "syntax": "Syntax error", "invented": "Invented identifier", "success": "Execution success",
    "match": "Execution match", "f1": "F1", "answered": "Stated by `ask`",
}  # fmt: skip
TIMES = {"cpu": "Median CPU s, decoding", "seconds": "Median s, `ask`"}

Scores = dict[str, Any]


def tune(arguments: argparse.Namespace, engines: dict[str, Engine], pairs: Sequence[GraphQuestion]) -> str:
    """On the pairs that are not held out and whose Cypher converts to an expression."""
    report = arguments.results / "tuning.txt"
    if not report.exists():
        golds = ((own, expression_of(own)) for own in pairs if not is_held_out_pair(own))
        records = [{"set": own.set, "question": own.question, "expression": str(gold)} for own, gold in golds if gold]
        corpus = GraphCorpus({name: engine.graph.index for name, engine in engines.items()})
        examples, _ = lora.text_examples(corpus, records, show_progress)
        started, adapter = time.process_time(), arguments.results / "adapter"
        losses = lora.fine_tune(
            arguments.model, examples, adapter, epochs=arguments.epochs, seed=arguments.seed, progress=show_progress
        )
        report.write_text(
            f"{len(examples)} pairs, {arguments.epochs} epochs. The last {len(losses)} batches took "
            f"{time.process_time() - started:.0f} CPU seconds, and the loss went from {losses[0]:.2f} "
            f"to {fmean(losses[-10:]):.2f}."
        )
    return report.read_text()


_TEXT = r'"(?:[^"]|"")*"'
_NAME = r'(?![0-9-]|(?:true|false|average)$)[^\s"]+'
_BASE, _LINKS, _SOME_LINKS = f" (?P<base>{_NAME})", f"(?P<links>(?: {_NAME})*)", f"(?P<links>(?: {_NAME})+)"
_CALCULATIONS = "|".join(FUNCTIONS).lower()
_SYNTAX: dict[Slot, dict[str, str]] = {
    "start": {"nothing": "", "all": f" (?P<type>{_NAME})", "from": f" (?P<node>{_TEXT}){_LINKS}"},
    "walk": {f"show|ask|{_CALCULATIONS}": "", "go": _SOME_LINKS},
    "condition": {
        "is|except|or": f"{_BASE}{_LINKS} (?P<node>{_TEXT})",
        "has|lacks|also|without": _BASE + _SOME_LINKS,
        "type": f"{_BASE} (?P<type>{_NAME})",
        "flag": f"{_BASE}{_LINKS} (?P<flag>true|false)",
        "where": f"{_BASE}{_LINKS}(?: (?P<given>{_TEXT}|{NUMBER}|[0-9]+s|average))?",
    },
    "function": {f"plain|{_CALCULATIONS}": ""},
    "test": {"|".join(OPERATORS).lower(): ""},
    "sort": {"sort": _BASE + _LINKS},
    "direction": {"asc|desc": ""},
    "limit": {"one": "", "limit|nth": " (?P<given>[1-9][0-9]*)"},
    "column": {"column": _BASE + _LINKS},
}
"""Per slot: the verbs, and what follows them."""
_KINDS = {kind.lower(): kind for kind in KINDS} | {verb: kind for kind, verb in VERBS.items()}


class WritingError(Exception):
    def __init__(self, kind: Literal["syntax", "invented"], line: str) -> None:
        self.kind, self.line = kind, line


def _given(text: str) -> Given:
    if text[0] == '"':
        value = text[1:-1].replace('""', '"')
        return Given("date" if re.fullmatch(r"\d{4}-\d\d(-\d\d)?", value) else "text", value, ())
    if text == "average":
        return Given("average", 0, ())
    return Given("decade" if text.endswith("s") else "number", float(text.removesuffix("s")), ())


class LineReader:
    """Reads a line that no menu offered. Any name of the graph will do, whether or not the question has it."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._links = facts, defaultdict[str, list[int]](list)
        for link in range(facts.link_count):
            self._links[link_name(facts, link)].append(link)
        self._types = {short_name(own[0]): number for number, own in enumerate(facts.schema.types)}
        self._spots = {*self._types, *(name.lstrip("^@") for name in self._links), "it"}
        self._nodes = defaultdict[str, list[int]](list)
        for node in range(len(facts.kinds)):
            self._nodes[node_name(facts, node)].append(node)

    def move(self, draft: GraphDraft, line: str) -> Move:
        verb = line.partition(" ")[0]
        shapes = (rest for verbs, rest in _SYNTAX[draft.slot].items() if verb in verbs.split("|"))
        if not (match := re.fullmatch(next(shapes, "(?!)"), line[len(verb) :])):
            raise WritingError("syntax", line)
        parts = match.groupdict()
        base, links = parts.get("base"), parts.get("links", "").split()
        known = [(base and base.partition("#")[0], self._spots), (parts.get("type"), self._types)]
        known += [(parts.get("node"), self._nodes), *((name, self._links) for name in links)]
        if any(name and name not in names for name, names in known):
            raise WritingError("invented", line)
        if base and base not in spot_names(draft.pattern):
            raise WritingError("syntax", line)  # As with an unbound variable.
        at = spot_names(draft.pattern).index(base) if base else draft.focus
        move = Move(_KINDS[verb], at, tuple(self._links[name][0] for name in links))
        if name := parts.get("node"):
            fitting = (own for own in self._nodes[name] if self._fits(draft, move, own))
            move = move._replace(mention=Mention(next(fitting, self._nodes[name][0]), 0, (0,), (), Evidence(*[0] * 10)))
        value = parts["flag"] == "true" if "flag" in parts else self._types.get(parts.get("type"))
        return move._replace(given=_given(parts["given"]) if parts.get("given") else None, value=value)

    def _fits(self, draft: GraphDraft, move: Move, node: int) -> bool:
        """One name may stand for several nodes, and for a text."""
        if move.kind != "entity":
            return node in draft.pattern.spots[move.base].wide.widely(move.links)
        own = draft.pattern.reaches.of_nodes(node)
        return move.links[0] in own.wide.hops if move.links else self._facts.kinds[node] == NODE


@torch.inference_mode()
def free_lines(model: LanguageModel, question: str) -> Iterator[str]:
    """Greedy over the whole vocabulary."""
    cache, fed, line = DynamicCache(), list(model.prompt(question)), []
    for _ in range(MOST_TOKENS):
        ids = torch.tensor([fed], device=model.network.device)
        fed = [int(model.network(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1).logits.argmax())]
        text = model.tokenizer.decode(line := [*line, *fed])
        if "\n" in text or len(line) == LONGEST_LINE:
            yield tidy(text)
            line = []


class FreeDecoder:
    """Stops at the first line that cannot be read."""

    def __init__(self, model: LanguageModel, facts: Facts) -> None:
        self._model, self._reader = model, LineReader(facts)

    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        draft = grammar.start()
        for line in free_lines(self._model, grammar.text):
            step = grammar.step(draft)
            row = next((row for row in step.rows.tolist() if graph_line(step, row) == line), None)
            if row is not None and step.gives_up(row):
                return []
            draft = draft.after(self._reader.move(draft, line)) if row is None else grammar.advance(step, row)
            if draft.slot == "verdict":
                return [GraphReading(grammar, draft, 0, confidence=1)]
        raise WritingError("syntax", "(it does not end)")


class Checked:
    """Notes the faults in what a decoder writes, with one check of the finished expression for every decoder."""

    def __init__(self, decoder: GraphDecoder) -> None:
        self._decoder = decoder
        self.notes: list[tuple[WritingError | None, float]] = []
        """Per question: its fault, and the CPU seconds of decoding."""

    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        started, fault = time.process_time(), None
        try:
            readings = self._decoder.read(grammar)
            if readings:
                self._check(str(readings[0].expression), grammar.matches.graph.schema_rows)
        except WritingError as error:
            fault, readings = error, []
        finally:
            self.notes.append((fault, time.process_time() - started))
        return readings

    def _check(self, expression: str, schema: Iterable[str]) -> None:
        try:
            clauses = list(walk(parse(expression).clauses))
        except ExpressionError as error:
            raise WritingError("syntax", expression) from error
        names = {own.relation for own in clauses if isinstance(own, Hop)}
        names |= {name for own in clauses if isinstance(own, Type) for name in own.names}
        if names - {name.rpartition(VIA)[2] for name in schema}:
            raise WritingError("invented", expression)


class Row(NamedTuple):
    tuned: bool
    constrained: bool
    voting: Voting = "beam"

    @property
    def decoding(self) -> str:
        return f"constrained, {self.voting}" if self.constrained else "free, greedy"


ROWS = {
    "free": Row(False, False),
    "beam": Row(False, True),
    "tuned-free": Row(True, False),
    "tuned-beam": Row(True, True),
    "tuned-online": Row(True, True, "online"),
}


def _scored(model: LanguageModel, engine: Engine, row: Row, questions: Sequence[GraphQuestion]) -> Iterator[Scores]:
    facts = whole_graph(engine.graph.index).facts
    decoder = CausalGraphDecoder(model, Settings(voting=row.voting)) if row.constrained else FreeDecoder(model, facts)
    engine.graph.decoder = checked = Checked(decoder)
    results = evaluate(engine, questions, progress=show_progress)
    # The first note is that of the engine's warm-up.
    for result, (fault, seconds) in zip(results, checked.notes[1:], strict=True):
        yield {
            **{kind: bool(fault and fault.kind == kind) for kind in ("syntax", "invented")},
            **{name: result.marks.get(BEST + name, 0) for name in ("success", "match", "f1")},
            "answered": result.status == "answer",
            "cpu": seconds,
            "seconds": result.seconds,
            "question": result.question,
            "written": fault.line if fault else result.reading or result.text,
        }


def table_row(
    arguments: argparse.Namespace, engines: dict[str, Engine], name: str, sample: Sequence[GraphQuestion]
) -> list[object]:
    row, path = ROWS[name], arguments.results / f"{name}.json"
    if not path.exists():
        model = load_language_model(str(arguments.results / "adapter") if row.tuned else arguments.model)
        questions = sample[: None if row.voting == "beam" else arguments.voted]
        parts = ((engine, [own for own in questions if own.set == graph]) for graph, engine in engines.items())
        path.write_text(json.dumps([own for engine, part in parts for own in _scored(model, engine, row, part)]))
    scores = json.loads(path.read_text())
    shares = (fmean(own[name] for own in scores) for name in SHARES)
    times = (median(own[name] for own in scores) for name in TIMES)
    return ["tuned" if row.tuned else "base", row.decoding, len(scores), *(f"{own:.2f}" for own in (*shares, *times))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cypher/")
    for name in GRAPHS:
        parser.add_argument(f"--{name}", type=Path, metavar="DIR", required=True, help="its index")
    parser.add_argument("--results", type=Path, metavar="DIR", required=True, help="for the adapter and finished rows")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="the base model")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, default=40, metavar="N", help="held-out pairs a row")
    parser.add_argument("--voted", type=int, default=10, metavar="N", help="how many of those are asked with voting")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    try:
        engines = {name: Engine.open(getattr(arguments, name)) for name in GRAPHS}
        pairs = [own for name in GRAPHS for own in Questions(arguments.data).pairs(name)]
        held_out = [own for own in pairs if is_held_out_pair(own) and not own.gold_failed]
        sample = random.Random(arguments.seed).sample(held_out, len(held_out))[: arguments.sample]
        arguments.results.mkdir(parents=True, exist_ok=True)
        caption = f"{arguments.model} on held-out Cypher pairs, by its best reading."
        if any(ROWS[name].tuned for name in arguments.rows):
            caption += f" Tuned on {tune(arguments, engines, pairs)}"
        headings = ["Model", "Decoding", "Questions", *SHARES.values(), *TIMES.values()]
        print(_table(caption, headings, [table_row(arguments, engines, name, sample) for name in arguments.rows]))
    except (CbsqaError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
