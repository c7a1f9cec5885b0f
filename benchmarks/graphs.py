"""Accuracy on DBpedia, CK25 and the Cypher graphs, by language and voting mode, as Markdown tables.

Each finished row is kept in the results folder, under the checkpoint's digest, so that a run resumes.
Empty that folder after changing the code or an index.
"""

import argparse
import hashlib
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import get_args

import msgspec
from msgspec.structs import replace

from cbsqa import Engine
from cbsqa.cli.options import show_progress
from cbsqa.errors import CbsqaError
from cbsqa.eval.graphs.evaluation import GraphQuestionResult, evaluate
from cbsqa.eval.graphs.gold import OfficialSets, expression_of
from cbsqa.eval.graphs.summary import summarise
from cbsqa.eval.results import write_results
from cbsqa.graph_questions import GraphQuestion, read_graph_questions, read_result_sets
from cbsqa.models.graphs.decoders import SHIPPED_CHECKPOINT
from cbsqa.retrieval.graphs.words import label_words
from cbsqa.settings import Voting

TURKISH = Path(__file__).with_name("turkish.jsonl")
INDEXES = {"dbpedia": ["dbpedia"], "ck25": ["ck25"], "cypher": ["movies", "northwind"], "languages": ["dbpedia"]}
PARTS = [*INDEXES, "conversion"]
LANGUAGES = {"en": "English", "nl": "Dutch", "es": "Spanish", "tr": "Turkish, model-translated"}
SETS = {"lcquad1_test": "LC-QuAD test", "db25": "DB25", "qald9_train": "QALD-9 train, held-out fifth"}
SLICE = "These are slice scores, not comparable with published ones."
HEADINGS = {
    "n": "Questions", "coverage": "Answered", "precision": "P", "recall": "R", "f1": "F1", "ndcg": "NDCG",
    "text2sparql": "Challenge score", "success": "Execution success", "match": "Match, bag", "match_set": "Match, set",
    "linking_f1": "Linking F1", "rouge_l": "ROUGE-L", "bleu": "BLEU", "latency_p50_ms": "Median ms",
}  # fmt: skip
ANSWER_SETS = ("n", "coverage", "precision", "recall", "f1", "ndcg", "linking_f1", "bleu", "success", "latency_p50_ms")

Results = list[GraphQuestionResult]


def _sha1(question: GraphQuestion) -> str:
    return hashlib.sha1((question.english or "").encode()).hexdigest()


def in_qald_fifth(question: GraphQuestion) -> bool:
    return int(_sha1(question), 16) % 5 == 0


def is_held_out_pair(question: GraphQuestion) -> bool:
    return _sha1(question)[0] in "012"


class Questions:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.read = cache(lambda name: read_graph_questions(data / name))

    def executable(self, name: str) -> list[GraphQuestion]:
        return [own for own in self.read("dbpedia/questions/executable.jsonl.gz") if own.set == name]

    def pairs(self, graph: str) -> list[GraphQuestion]:
        return self.read(f"cypher/{graph}.pairs.jsonl.gz")

    @cached_property
    def wordings(self) -> dict[tuple[str, str, str | None], str]:
        """Of the held-out DBpedia questions, executable or not, by set, identifier and language."""
        files = {
            "lcquad1_test": self.read("dbpedia/questions/lcquad1_test.json.gz"),
            "db25": self.read("dbpedia/questions/db25_questions.yaml"),
            "qald9_train": filter(in_qald_fifth, self.read("dbpedia/questions/qald_9_train_multilingual.json.gz")),
        }
        turkish = map(json.loads, TURKISH.read_text("utf-8").splitlines())
        found = {(name, own.id, own.language): own.question for name, questions in files.items() for own in questions}
        return found | {(own["set"], own["id"], "tr"): own["model_translated"] for own in turkish}

    def dbpedia(self, name: str, language: str) -> list[GraphQuestion]:
        worded = ((own, self.wordings.get((name, own.id, language))) for own in self.executable(name))
        return [replace(own, question=text, language=language) for own, text in worded if text]

    def test_texts(self) -> list[str]:
        """What no training question may equal, as its words in lower case, without diacritics and punctuation."""
        pairs = filter(is_held_out_pair, (own for graph in INDEXES["cypher"] for own in self.pairs(graph)))
        texts = [*self.wordings.values(), *(own.question for own in (*pairs, *self.read("ck25/questions.yml")))]
        return sorted({" ".join(label_words(text)) for text in texts})


def _table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headings, *rows)]
    return "\n".join([caption, "", lines[0], "|---" * len(headings) + "|", *lines[1:], ""])


def _cells(results: Results, metrics: Sequence[str]) -> Iterator[str]:
    figures = summarise(results)
    for name in metrics:
        form = "d" if isinstance(figures.get(name), int) else ".1f" if name == "bleu" else ".3f"
        yield " / ".join(format(figures[own], form) for own in (name, f"best_{name}") if own in figures) or "-"


def _scores(caption: str, metrics: Sequence[str], rows: dict[str, Results]) -> str:
    failed = {(own.set, own.id, own.language) for results in rows.values() for own in results if own.status == "failed"}
    caption += f" Of two figures, the first is for `ask` and the second for the best reading. {len(failed)} failed."
    headings = ["", *(HEADINGS[name] for name in metrics)]
    return _table(caption, headings, ([name, *_cells(results, metrics)] for name, results in rows.items()))


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.questions = arguments, Questions(arguments.data)
        checkpoint = SHIPPED_CHECKPOINT if arguments.model == "neural" else Path(arguments.model)
        content = checkpoint.read_bytes() if checkpoint.is_file() else arguments.model.encode()
        self.folder = arguments.results / f"{hashlib.sha1(content).hexdigest()[:12]}-{arguments.sample or 'all'}"

    def _sample(self, questions: Sequence[GraphQuestion]) -> list[GraphQuestion]:
        """The same questions in each language."""
        return sorted(questions, key=lambda own: random.Random(own.id).random())[: self.arguments.sample]

    def _results(
        self, index: str, questions: Sequence[GraphQuestion], voting: str = "beam", official: OfficialSets | None = None
    ) -> Results:
        path = self.folder / f"{questions[0].set}-{questions[0].language or 'en'}-{voting}.jsonl"
        if not path.exists():
            engine = Engine.open(getattr(self.arguments, index), model=self.arguments.model, voting=voting)
            results = evaluate(engine, self._sample(questions), official, show_progress)
            self.folder.mkdir(parents=True, exist_ok=True)
            write_results(results, draft := path.with_suffix(".draft"))
            draft.replace(path)
        return msgspec.json.Decoder(GraphQuestionResult).decode_lines(path.read_bytes())

    def _on_dbpedia(self, name: str, language: str) -> Results:
        return self._results("dbpedia", self.questions.dbpedia(name, language))

    def dbpedia(self) -> str:
        runs = [("lcquad1_test", "en"), ("db25", "en"), ("db25", "es"), ("qald9_train", "en")]
        rows = {f"{SETS[name]}, {LANGUAGES[language]}": self._on_dbpedia(name, language) for name, language in runs}
        return _scores(f"DBpedia. {SLICE}", ANSWER_SETS, rows)

    def ck25(self) -> str:
        official = read_result_sets(self.questions.data / "ck25/true_result_set.json.gz")
        results = self._results("ck25", self.questions.read("ck25/questions.yml"), official=official)
        return _scores("CK25, against the official answers.", [*ANSWER_SETS, "text2sparql"], {"CK25": results})

    def cypher(self) -> str:
        rows = {}
        for voting in get_args(Voting):
            graphs = {
                graph: self._results(graph, list(filter(is_held_out_pair, self.questions.pairs(graph))), voting)
                for graph in INDEXES["cypher"]
            }
            both = [own for results in graphs.values() for own in results]
            scored = {name: [own for own in found if not own.gold_problem] for name, found in graphs.items()}
            rows |= {f"{voting}, {name}": found for name, found in scored.items()}
            rows[f"{voting}, both"] = [own for own in both if not own.gold_problem]
            rows[f"{voting}, gold has an error"] = [own for own in both if own.gold_problem]
        metrics = ("n", "success", "match", "match_set", "f1", "linking_f1", "rouge_l", "latency_p50_ms")
        return _scores("Held-out Cypher pairs.", metrics, rows)

    def languages(self) -> str:
        rows = []
        for name, language in (("db25", "es"), ("db25", "tr"), ("qald9_train", "nl"), ("qald9_train", "tr")):
            english = {own.id: own for own in self._on_dbpedia(name, "en")}
            found = [own for own in self._on_dbpedia(name, language) if own.id in english]
            paired = [english[own.id] for own in found]
            gaps = (summarise(found)[metric] - summarise(paired)[metric] for metric in ("f1", "best_f1"))
            cells = [*_cells(found, ["n", "f1"]), *_cells(paired, ["f1"]), " / ".join(f"{gap:+.3f}" for gap in gaps)]
            rows.append([f"{SETS[name]}, {LANGUAGES[language]}", *cells, *_cells(found, ["linking_f1", "rouge_l"])])
        headings = ["", "Questions", "F1", "F1 of the same in English", "Difference", "Linking F1", "ROUGE-L"]
        return _table(f"Languages, for `ask` and for the best reading. {SLICE}", headings, rows)

    def conversion(self) -> str:
        sets = {name: self.questions.executable(name) for name in ("lcquad1_train", *SETS)}
        sets |= {"ck25": self.questions.read("ck25/questions.yml")}
        sets |= {graph: self.questions.pairs(graph) for graph in INDEXES["cypher"]}
        rows = (
            [name, len(golds), f"{fmean(expression_of(own) is not None for own in golds):.3f}"]
            for name, golds in zip(sets, map(self._sample, sets.values()), strict=True)
        )
        caption = "Gold queries that convert to an expression; for DBpedia, of those with a result on the slice."
        return _table(caption, ["", "Queries", "Share"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds dbpedia/, ck25/ and cypher/")
    for name in ("dbpedia", "ck25", "movies", "northwind"):
        parser.add_argument(f"--{name}", type=Path, metavar="DIR", help="its index")
    parser.add_argument("--model", default="neural", help="as for cbsqa ask")
    parser.add_argument("--results", type=Path, metavar="DIR", help="where finished rows are kept")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sample", type=int, metavar="N", help="only N questions a row")
    parser.add_argument("--test-questions", type=Path, metavar="PATH", help="only list the test questions, normalised")
    arguments = parser.parse_args()
    if arguments.test_questions:
        texts = Questions(arguments.data).test_texts()
        arguments.test_questions.write_text("".join(f"{text}\n" for text in texts), "utf-8")
        return
    needed = ["results", *(name for part in arguments.parts for name in INDEXES.get(part, ()))]
    if missing := [name for name in needed if not getattr(arguments, name)]:
        parser.error(f"give --{missing[0]}")
    benchmark = Benchmark(arguments)
    try:
        for part in arguments.parts:
            print(getattr(benchmark, part)(), flush=True)
    except (CbsqaError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
