"""`cbsqa build` and `cbsqa graph`."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from cbsqa.cli.options import (
    BASE_URL_VARIABLE,
    collect_garbage_rarely,
    demo_option,
    index_option,
    open_engine,
    report_build,
    show_progress,
)
from cbsqa.cli.server_options import chosen_servers, search_options, server_options

if TYPE_CHECKING:
    from cbsqa.kg_builder.index_folder import Origin
    from cbsqa.kg_builder.servers import Servers

thesaurus_option = click.option(
    "--thesaurus", "thesauri", multiple=True, type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A SKOS file whose labels become synonyms. May be repeated.",
)  # fmt: skip
encoder_option = click.option(
    "--encoder", default="minilm", show_default=True, metavar="NAME",
    help="minilm, granite, robbert, bertje, a Hugging Face name, or a folder.",
)  # fmt: skip


def _build_tables(
    index: Path | None, origin: "Origin", thesauri: tuple[Path, ...], encoder: str, servers: "Servers | None"
) -> None:
    from cbsqa.building import build_index
    from cbsqa.storage import default_index

    collect_garbage_rarely()
    path = index or default_index()
    manifest = build_index(path, origin, thesauri=thesauri, encoder=encoder, servers=servers, progress=show_progress)
    report_build(manifest, path)


@click.group()
def build() -> None:
    """Make an index. The previous one keeps working until the new one is complete."""


@build.command()
@index_option
@click.option(
    "--base-url", metavar="URL", envvar=BASE_URL_VARIABLE, help="One root for OData v4 and v3.  [default: CBS]"
)
@click.option("--tables", default="key-figures", show_default=True, metavar="WHAT",
              help="key-figures, maintained, all, or identifiers with commas.")  # fmt: skip
@thesaurus_option
@encoder_option
@server_options
def cbs(
    index: Path | None, base_url: str | None, tables: str, thesauri: tuple[Path, ...], encoder: str, **servers: str
) -> None:
    """Index tables of Statistics Netherlands."""
    from cbsqa.kg_builder.index_folder import Origin

    _build_tables(index, Origin("cbs", base_url, tables), thesauri, encoder, chosen_servers(**servers))


@build.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@index_option
@thesaurus_option
@encoder_option
@server_options
def files(
    paths: tuple[Path, ...], index: Path | None, thesauri: tuple[Path, ...], encoder: str, **servers: str
) -> None:
    """Index saved CBS downloads. Answers then need no network."""
    from cbsqa.kg_builder.index_folder import Origin

    origin = Origin("files", paths=tuple(str(own.absolute()) for own in paths))
    _build_tables(index, origin, thesauri, encoder, chosen_servers(**servers))


@build.command()
@index_option
@search_options
def replica(index: Path | None, **options: str) -> None:
    """Fetch what a web worker needs from the search server. `serve` then follows that server's alias."""
    from cbsqa.kg_builder.index_folder import IndexFolder
    from cbsqa.retrieval.replica import Replica
    from cbsqa.storage import default_index

    if not ((servers := chosen_servers(**options)) and servers.search):
        raise click.UsageError("Give --elasticsearch or --opensearch.")
    path = index or default_index()
    Replica(path, servers.search, servers.name).fetch()
    report_build(IndexFolder(path).manifest(), path)


@click.command()
@click.argument("sparql", required=False)
@index_option
@demo_option
@click.option("--json", "as_json", is_flag=True, help="Print a query's results as SPARQL JSON instead of TSV.")
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="Write to this file.")
def graph(sparql: str | None, index: Path | None, demo: bool, as_json: bool, output: BinaryIO) -> None:
    """Export the index's graph as Turtle, or run a SPARQL query on it."""
    if as_json and sparql is None:
        raise click.UsageError("--json needs a query; the export is always Turtle.")
    import pyoxigraph as ox

    knowledge = open_engine(index, demo).backend.rdf_graph()
    if sparql is None:
        knowledge.export_turtle(output)
    elif isinstance(results := knowledge.query(sparql), ox.QueryTriples):
        results.serialize(output, ox.RdfFormat.TURTLE)
    else:
        results.serialize(output, ox.QueryResultsFormat.JSON if as_json else ox.QueryResultsFormat.TSV)
        if as_json or isinstance(results, ox.QueryBoolean):
            output.write(b"\n")
