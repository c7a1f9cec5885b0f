"""`cbsqa build rdf` and `cbsqa build cypher`."""

from pathlib import Path
from typing import Literal

import click

from cbsqa.cli.indexing import encoder_option
from cbsqa.cli.options import index_option, report_build, show_progress

_files_argument = click.argument("files", metavar="FILE...", nargs=-1, type=click.Path(exists=True, path_type=Path))


def _build_graph(
    kind: Literal["rdf", "cypher"], files: tuple[Path, ...], url: str | None, index: Path | None, encoder: str
) -> None:
    if bool(files) == bool(url):
        raise click.UsageError(f"Give either files or {'--endpoint' if kind == 'rdf' else '--url'}.")
    from cbsqa.graph_building import build_graph_index
    from cbsqa.kg_builder.index_folder import Origin
    from cbsqa.storage import default_index

    path, origin = index or default_index(), Origin(kind, url, paths=tuple(str(own.absolute()) for own in files))
    report_build(build_graph_index(path, origin, encoder=encoder, progress=show_progress), path)


@click.command()
@_files_argument
@click.option("--endpoint", metavar="URL", help="A SPARQL endpoint, or `dbpedia` for the public DBpedia.")
@index_option
@encoder_option
def rdf(files: tuple[Path, ...], endpoint: str | None, index: Path | None, encoder: str) -> None:
    """Index an RDF graph, from files or from a SPARQL endpoint."""
    from cbsqa.sources.graphs.endpoint import DBPEDIA

    _build_graph("rdf", files, DBPEDIA if endpoint == "dbpedia" else endpoint, index, encoder)


@click.command()
@_files_argument
@click.option("--url", metavar="URL", help="A Bolt server, such as bolt://localhost:7687/neo4j.")
@index_option
@encoder_option
def cypher(files: tuple[Path, ...], url: str | None, index: Path | None, encoder: str) -> None:
    """Index a property graph, from JSON or CSV files of nodes and relationships or from a Bolt server."""
    _build_graph("cypher", files, url, index, encoder)
