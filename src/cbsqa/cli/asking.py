"""`cbsqa ask` and `cbsqa run`."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from cbsqa.cli.options import Command, demo_option, index_option, open_engine, settings_options
from cbsqa.errors import InputError, SourceError
from cbsqa.text import GRAPH_LANGUAGES, LANGUAGES, GraphLanguage

if TYPE_CHECKING:
    from cbsqa.answers.answer import Answer
    from cbsqa.engine import Engine


def _output_options(command: Command) -> Command:
    formats = click.Choice(["text", "json", "csv"])
    command = click.option(
        "--format", "form", type=formats, default="text", show_default=True, help="How to print the answer."
    )(command)
    return click.option("--json", "as_json", is_flag=True, help="Short for --format json.")(command)


def _chosen_format(form: str, as_json: bool) -> str:
    if as_json and form == "csv":
        raise click.UsageError("Give either --json or --format csv.")
    return "json" if as_json else form


def _print(engine: "Engine", answer: "Answer", form: str) -> None:
    if form == "json":
        click.echo(answer.to_json().encode())
    elif form == "csv":
        from cbsqa.answers.export import as_csv, records_as_csv

        click.echo((records_as_csv if engine.is_graph else as_csv)(answer).encode(), nl=False)
        for line in answer.notes if answer.status == "answer" else [answer.text]:
            click.echo(line, err=True)
    else:
        from cbsqa.cli.terminal import show

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every terminal's encoding has dashes and arrows.
        show(answer)


def _answer_all(engine: "Engine", records: list[dict[str, Any]]) -> None:
    """One line per question, whatever happens to the others."""
    from cbsqa.answers.answer import Answer

    failures = []
    for record in records:
        context = record.get("context")
        try:
            answer = engine.ask(record["question"], context=context if isinstance(context, str) else None)
        except (InputError, SourceError) as error:
            failures.append(error)
            answer = Answer(
                status="no_answer",
                question=record["question"],
                language="en",
                text=str(error),
                reason=str(error),
                demo=not engine.backend.official,
                failed=True,
            )
        _print(engine, answer, "json")
    if failures:
        raise click.ClickException(f"{len(failures)} of {len(records)} questions failed; the first: {failures[0]}")


@click.command()
@click.argument("words", metavar="QUESTION", nargs=-1)
@click.option(
    "--batch",
    type=click.File("rb"),
    help="Answer a file of questions: plain lines, CSV or JSON ('-' is standard input).",
)
@click.option("--context", metavar="EXPRESSION", help="The previous answer's expression, for a follow-up question.")
@_output_options
@index_option
@demo_option
@settings_options
def ask(
    words: tuple[str, ...],
    batch: BinaryIO | None,
    context: str | None,
    as_json: bool,
    form: str,
    index: Path | None,
    demo: bool,
    **settings: str,
) -> None:
    """Answer a question in Dutch or English; to a graph, also in Spanish or Turkish."""
    form = _chosen_format(form, as_json)
    if bool(words) == bool(batch):
        raise click.UsageError("Give either a question or --batch FILE.")
    if batch:
        from cbsqa.question_files import parse_records

        if form == "csv" or context:
            raise click.UsageError('--batch prints JSON Lines, and takes each context from the line\'s "context".')
        records = list(parse_records(batch.read(), getattr(batch, "name", "standard input")))
        engine = open_engine(index, demo, build_default=True, **settings)
        engine.load()
        _answer_all(engine, records)
        return
    from cbsqa.retrieval.question import cleaned

    cleaned(question := " ".join(words))  # Refuses a bad question before any index is built for it.
    engine = open_engine(index, demo, build_default=True, **settings)
    _print(engine, engine.ask(question, context=context), form)


@click.command()
@click.argument("expression")
@click.option("--language", type=click.Choice(GRAPH_LANGUAGES),
              help="The answer's language; es and tr only for a graph.  [default: the table's, or en]")  # fmt: skip
@_output_options
@index_option
@demo_option
def run(
    expression: str, language: GraphLanguage | None, as_json: bool, form: str, index: Path | None, demo: bool
) -> None:
    """Execute an S-expression ('-' reads it from standard input)."""
    form = _chosen_format(form, as_json)
    text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if expression == "-" else expression
    engine = open_engine(index, demo)
    if language and language not in LANGUAGES and not engine.is_graph:
        raise click.UsageError("An index of tables answers in nl or en.")
    _print(engine, engine.run(text, language=language), form)
