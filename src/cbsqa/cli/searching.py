"""`cbsqa search`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cbsqa.cli.options import demo_option, index_option, open_engine
from cbsqa.settings import CHOICES, Settings
from cbsqa.text import tidy

if TYPE_CHECKING:
    from cbsqa.engine import Engine


def _entities(engine: "Engine", query: str, limit: int) -> list[dict[str, Any]]:
    from cbsqa.retrieval.graphs.entity_search import EntitySearch

    graph = engine.graph.index.subgraph(query)
    return [hit._asdict() for hit in EntitySearch(graph).search(query, limit)] if graph else []


def _tables(engine: "Engine", query: str, limit: int) -> list[dict[str, Any]]:
    return [
        {"id": table.id, "label": table.title, "discontinued": table.discontinued}
        for table in engine.search_tables(query, limit)
    ]


def _line(hit: dict[str, Any]) -> str:
    remark = "discontinued" if hit.get("discontinued") else ", ".join(hit.get("types", ())[:3])
    return "\t".join(tidy(part) for part in (hit["id"], hit["label"], remark) if part)


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="The most results to list.")
@click.option(
    "--retriever", type=click.Choice(CHOICES["retriever"]),
    help=f"How to rank.  [default: {Settings.retriever} for tables; cacao for a graph]",
)  # fmt: skip
@index_option
@demo_option
def search(
    words: tuple[str, ...], as_json: bool, limit: int, retriever: str | None, index: Path | None, demo: bool
) -> None:
    """List the tables, or the entities of a graph, that suit some words best."""
    # The greedy model leaves the retriever's order as it is.
    engine = open_engine(index, demo, model="greedy", retriever=retriever or Settings.retriever)
    if engine.is_graph and retriever not in (None, "cacao"):
        raise click.UsageError(f"--retriever {retriever} is for tables; a graph is searched by cacao.")
    hits = (_entities if engine.is_graph else _tables)(engine, " ".join(words), limit)
    if as_json:
        click.echo(json.dumps(hits))
    elif hits:
        click.echo("\n".join(map(_line, hits)).encode(errors="replace"))
    else:
        click.echo("Nothing was found.", err=True)
