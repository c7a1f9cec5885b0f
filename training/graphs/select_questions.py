"""Writes the training questions of the graph decoder as JSON Lines, leaving out every test question.

python -m training.graphs.select_questions DATA [LANGUAGE...]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.graphs import Questions
from cbsqa.graph_questions import GraphQuestion, read_graph_questions
from cbsqa.retrieval.graphs.words import label_words
from cbsqa.text import GRAPH_LANGUAGES


def candidates(questions: Questions) -> Iterator[GraphQuestion]:
    for name in ("lcquad1_train", "qald_9_train_multilingual"):
        yield from (replace(own, set="dbpedia") for own in questions.read(f"dbpedia/questions/{name}.json.gz"))
    for graph in ("movies", "northwind"):
        yield from (replace(own, set=graph) for own in questions.pairs(graph))
    for path in sorted(Path(__file__).with_name("questions").glob("*.jsonl")):
        yield from read_graph_questions(path)


def main(data: str, *languages: str) -> None:
    questions = Questions(Path(data))
    held_out = set(questions.test_texts())
    for own in candidates(questions):
        wordings = {" ".join(label_words(text)) for text in (own.question, own.english or "")}
        if (own.language or "en") in (languages or GRAPH_LANGUAGES) and held_out.isdisjoint(wordings):
            gold = (
                {"sparql": own.sparql}
                if own.sparql
                else {"cypher": own.cypher}
                if own.cypher
                else {"expression": own.expression}
            )
            sys.stdout.buffer.write(msgspec.json.encode({"set": own.set, "question": own.question, **gold}) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
