"""`cbsqa generate`."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from cbsqa.cli.options import demo_option, index_option, open_engine, show_progress
from cbsqa.errors import InputError
from cbsqa.text import GRAPH_LANGUAGES, GraphLanguage

if TYPE_CHECKING:
    from cbsqa.backends.graphs import GraphBackend
    from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
    from cbsqa.retrieval.opened_index import OpenedIndex

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DEFAULT_PAIRS = 2000
files_argument = click.argument("files", nargs=-1, type=_FILE)
seed_option = click.option("--seed", default=0, show_default=True, help="The same seed gives the same result.")
hold_out_option = click.option(
    "--hold-out", type=_FILE, help="A file of table identifiers to keep out of what is made."
)


def read_pairs(files: tuple[Path, ...]) -> list[dict[str, Any]]:
    from cbsqa.question_files import read_records

    records = []
    for path in files:
        for record in read_records(path):
            if "expression" not in record or not isinstance(record["expression"], str | None):
                raise InputError(f'{path}: {record["question"][:60]!r} needs an "expression", or null if unanswerable')
            records.append(record)
    return records


def read_held_out(path: Path | None) -> list[str]:
    return path.read_text("utf-8-sig").split() if path else []


def table_pairs(
    index: "OpenedIndex", count: int, written: list[dict[str, Any]], held_out: list[str], seed: int
) -> list[dict[str, Any]]:
    from cbsqa.models.training.generator import Generator
    from cbsqa.models.training.unanswerable import unanswerable

    pairs = list(show_progress(Generator(index, seed, held_out).pairs(count), count, "Generating questions"))
    answerable = [record for record in (*written, *pairs[::4]) if record["expression"]]
    return [*pairs, *unanswerable(index, random.Random(seed).sample(answerable, min(count, len(answerable))), seed)]


def graph_pairs(
    index: "OpenedGraph", count: int, seed: int, languages: Sequence[GraphLanguage] = ("en",)
) -> list[dict[str, Any]]:
    from cbsqa.models.training.graphs.generator import GraphGenerator
    from cbsqa.models.training.graphs.glossary import own_labels

    if not (graph := index.whole):
        raise InputError(
            "Generating needs a graph that the index holds whole; build one from files or a small endpoint"
        )
    labels = own_labels(index.store, graph.facts.schema) if set(languages) != {"en"} else {}
    pairs = GraphGenerator(graph, seed, languages, labels).pairs(count)
    return list(show_progress(pairs, count, "Generating questions"))


def _translations(index: "OpenedGraph", records: list[dict[str, Any]], target: str, name: str) -> list[dict[str, Any]]:
    from cbsqa.models.training.translating import load_translator, masked_question, translated
    from cbsqa.retrieval.graphs.words import language_of

    translator, by_source, made = load_translator(name), defaultdict(list), []
    for record in records:
        source = record["lang"] if record.get("lang") in GRAPH_LANGUAGES else language_of(record["question"])
        by_source[source].append(record)
    for source, own in by_source.items():
        if source != target:
            questions = [masked_question(index, record["question"], record["expression"]) for record in own]
            pairs = zip(own, translated(questions, source, target, translator, show_progress), strict=True)
            made += [record | {"question": text, "lang": target, "translated": True} for record, text in pairs if text]
    lost = len(records) - len(by_source[target]) - len(made)
    click.echo(f"Translated {len(made)} questions; left out {lost} that lost a name, quotation or number", err=True)
    return made


def _with_query(graph: "GraphBackend", record: dict[str, Any]) -> dict[str, Any]:
    from cbsqa.sexpr.graphs.parser import parse
    from cbsqa.sources.graphs.cypher_text import inlined

    language = graph.executor.store.language
    if not record["expression"]:
        return record | {language: None}
    statement = graph.executor.statement(parse(record["expression"]))
    return record | {language: inlined(statement) if language == "cypher" else statement.text}


@click.command()
@files_argument
@click.option(
    "--count", type=click.IntRange(1), default=DEFAULT_PAIRS, show_default=True,
    help="How many pairs; for tables, how many answerable ones.",
)  # fmt: skip
@click.option(
    "--set", "name", metavar="NAME", help='Write this as each line\'s "set", and use only such lines of FILES.'
)
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="Write to this file.")
@click.option(
    "--language", "languages", type=click.Choice(GRAPH_LANGUAGES), multiple=True,
    help="For a graph: a language of the questions; repeatable.  [default: en]",
)  # fmt: skip
@click.option("--queries", is_flag=True, help="For a graph: add each pair's SPARQL or Cypher.")
@click.option(
    "--translate", "target", metavar="LANGUAGE",
    help="For a graph: translate the pairs in FILES into this language, such as es, and generate none.",
)  # fmt: skip
@click.option("--translator", metavar="NAME", help="A Hugging Face translation model, its folder, or module:function.")
@hold_out_option
@seed_option
@index_option
@demo_option
def generate(
    files: tuple[Path, ...],
    count: int,
    name: str | None,
    output: BinaryIO,
    languages: tuple[GraphLanguage, ...],
    queries: bool,
    target: str | None,
    translator: str | None,
    hold_out: Path | None,
    seed: int,
    index: Path | None,
    demo: bool,
) -> None:
    """Make question and expression pairs from an index, unanswerable questions among them.

    For tables, the questions in FILES are also made unanswerable. For a graph, FILES are pairs to translate.
    """
    import msgspec
    from babel import localedata

    if (target or translator) and not (target and translator and files and not languages):
        raise click.UsageError("--translate needs FILES and --translator, and does not go with --language.")
    if target and not (target.isalpha() and localedata.exists(target)):
        raise click.UsageError(f"--translate takes a language code such as es, not {target!r}.")
    written = [record for record in read_pairs(files) if not name or record.get("set") == name]
    engine = open_engine(index, demo)
    if not engine.is_graph:
        if languages or queries or target:
            raise click.UsageError("--language, --queries and --translate need the index of a graph.")
        made = table_pairs(engine.index, count, written, read_held_out(hold_out), seed)
    elif hold_out or (files and not target):
        raise click.UsageError("With a graph, --hold-out does not apply, and FILES need --translate.")
    elif target and translator:
        made = _translations(engine.graph.index, written, target, translator)
    elif len(made := graph_pairs(engine.graph.index, count, seed, languages or ("en",))) < count:
        click.echo(f"The graph gave {len(made)} distinct questions of the {count} asked for", err=True)
    made = [_with_query(engine.graph, record) for record in made] if queries else made
    output.write(msgspec.json.Encoder().encode_lines([record | ({"set": name} if name else {}) for record in made]))
