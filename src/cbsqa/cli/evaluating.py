"""`cbsqa eval`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cbsqa.cli.options import demo_option, index_option, open_engine, settings_options, show_progress
from cbsqa.text import GRAPH_LANGUAGES, tidy

if TYPE_CHECKING:
    from cbsqa.engine import Engine
    from cbsqa.eval.results import Result

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def _print(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(report))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    splits = [parts for name, parts in report.items() if name.startswith("by_") and len(parts) > 1]
    headings, columns = zip(("all", report), *(part for parts in splits for part in parts.items()), strict=True)
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(Text(tidy(heading)), justify="right")
    for name, overall in report.items():
        if isinstance(overall, int | float):
            form = "d" if isinstance(overall, int) else ".1f" if "bleu" in name else ".3f"
            table.add_row(name, *(format(column[name], form) if name in column else "-" for column in columns))
    table.add_section()
    for stage in report.get("misses", ()):
        table.add_row(f"miss: {stage}", *(str(column["misses"].get(stage, 0)) for column in columns))
    # Wider than any table, since a figure cut to fit the terminal would be another figure.
    Console(width=10_000, highlight=False).print(table)


def _check_outputs(inputs: list[Path], results: Path | None, sheet: Path | None) -> None:
    """Before the run, which can be long."""
    if sheet and sheet.exists():
        raise click.UsageError(f"{sheet} exists and may hold judgements; give --sheet a new name.")
    if results and any(results.resolve() == other.resolve() for other in filter(None, [*inputs, sheet])):
        raise click.UsageError(f"--results would overwrite {results}, which this run also uses.")
    for path in filter(None, (results, sheet)):
        if not path.parent.is_dir():
            raise click.UsageError(f"Cannot write {path}: there is no folder {path.parent}.")


def _on_tables(
    engine: "Engine", files: Sequence[Path], unseen: Path | None, sheet: Path | None
) -> tuple[Sequence["Result"], dict[str, Any]]:
    from cbsqa.eval.evaluation import evaluate
    from cbsqa.eval.gold import read_golds
    from cbsqa.eval.relevancy import write_sheet
    from cbsqa.eval.summary import report
    from cbsqa.eval.table_lists import read_table_list
    from cbsqa.question_files import read_records

    tables, records = read_table_list(unseen) if unseen else None, []
    for path in files:
        read_golds(own := read_records(path), str(path))  # Names the file of a bad record.
        records += own
    results = evaluate(engine, records, progress=show_progress)
    if sheet:
        write_sheet(results, sheet)
    return results, report(results, tables)


def _on_graph(
    engine: "Engine", files: Sequence[Path], sets: Sequence[str], languages: Sequence[str], answers: Path | None
) -> tuple[Sequence["Result"], dict[str, Any]]:
    from cbsqa.eval.graphs.evaluation import evaluate, selected
    from cbsqa.eval.graphs.summary import report
    from cbsqa.graph_questions import read_graph_questions, read_result_sets

    questions = selected([own for path in files for own in read_graph_questions(path)], sets, languages)
    results = evaluate(engine, questions, read_result_sets(answers) if answers else None, show_progress)
    return results, report(results)


@click.command("eval")
@click.argument("files", metavar="FILE...", nargs=-1, type=_INPUT)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option("--results", "results_path", type=_OUTPUT, help="Save each question's result as JSON Lines.")
@click.option("--unseen", type=_INPUT, help="Tables: split the figures by a list of table identifiers, one a line.")
@click.option("--sheet", type=_OUTPUT, help="Tables: export the answers as a CSV sheet for a person to judge.")
@click.option("--judged", type=_INPUT, help="Print the relevancy score of a judged sheet; takes no FILE.")
@click.option("--set", "sets", multiple=True, metavar="NAME", help="Graphs: only the questions of this set.")
@click.option(
    "--language", "languages", multiple=True, metavar="CODE",
    help=f"Graphs: only the questions in this language.  [default: {', '.join(GRAPH_LANGUAGES)}]",
)  # fmt: skip
@click.option("--answers", type=_INPUT, help="Graphs: score against this Text2SPARQL result set.")
@index_option
@demo_option
@settings_options
def evaluate_files(
    files: tuple[Path, ...],
    as_json: bool,
    results_path: Path | None,
    unseen: Path | None,
    sheet: Path | None,
    judged: Path | None,
    sets: tuple[str, ...],
    languages: tuple[str, ...],
    answers: Path | None,
    index: Path | None,
    demo: bool,
    **settings: str,
) -> None:
    """Score the answers to files of questions with gold expressions, queries or answers."""
    for_tables, for_graphs = unseen or sheet, sets or languages or answers
    if bool(files) == bool(judged) or (judged and (results_path or for_tables or for_graphs)):
        raise click.UsageError("Give either question files, or --judged SHEET by itself.")
    if judged:
        from cbsqa.eval import relevancy

        _print(relevancy.relevancy_report(relevancy.read_sheet(judged)), as_json)
        return
    from cbsqa.eval.results import write_results

    _check_outputs([*files, *filter(None, [unseen, answers])], results_path, sheet)
    engine = open_engine(index, demo, build_default=False, **settings)
    if engine.is_graph and for_tables:
        raise click.UsageError("--unseen and --sheet are for an index of tables, and this index holds a graph.")
    if not engine.is_graph and for_graphs:
        raise click.UsageError("--set, --language and --answers are for a graph, and this index holds tables.")
    if engine.is_graph:
        results, figures = _on_graph(engine, files, sets, languages, answers)
    else:
        results, figures = _on_tables(engine, files, unseen, sheet)
    if results_path:
        write_results(results, results_path)
    _print(figures | {"settings": settings}, as_json)
    if failures := [tidy(result.text) for result in results if result.status == "failed"]:
        raise click.ClickException(
            f"{len(failures)} of {len(results)} questions failed and count as wrong; the first: {failures[0]}"
        )
