"""The options that put an index on a search server and in a graph store."""

from typing import TYPE_CHECKING

import click

from cbsqa.cli.options import Command

if TYPE_CHECKING:
    from cbsqa.kg_builder.servers import SearchAddress, Servers

_SEARCH_OPTIONS = [
    click.option("--elasticsearch", metavar="URL", help="Search on this Elasticsearch server."),
    click.option("--opensearch", metavar="URL", help="Search on this OpenSearch server."),
    click.option("--name", help="The alias, and the start of the names of indexes and graphs.  [default: cbsqa]"),
]
_STORE_OPTIONS = [
    click.option("--sparql", metavar="URL", help="Keep the graph in the SPARQL 1.1 store that takes queries here."),
    click.option("--sparql-update", metavar="URL", help="Where the store takes updates.  [default: --sparql]"),
    click.option("--graph-store", metavar="URL", help="Load through the store's Graph Store protocol, not updates."),
]


def search_options(command: Command) -> Command:
    for option in reversed(_SEARCH_OPTIONS):
        command = option(command)
    return command


def server_options(command: Command) -> Command:
    for option in reversed(_STORE_OPTIONS):
        command = option(command)
    return search_options(command)


def _search_address(elasticsearch: str | None, opensearch: str | None) -> "SearchAddress | None":
    from cbsqa.kg_builder.servers import SearchAddress

    if elasticsearch is None:
        return None if opensearch is None else SearchAddress("opensearch", opensearch)
    if opensearch is not None:
        raise click.UsageError("Give --elasticsearch or --opensearch, not both.")
    return SearchAddress("elasticsearch", elasticsearch)


def chosen_servers(
    elasticsearch: str | None,
    opensearch: str | None,
    name: str | None,
    sparql: str | None = None,
    sparql_update: str | None = None,
    graph_store: str | None = None,
) -> "Servers | None":
    from cbsqa.kg_builder.servers import DEFAULT_NAME, Servers, StoreAddress

    if sparql is None and (sparql_update or graph_store):
        raise click.UsageError("--sparql-update and --graph-store need --sparql.")
    search = _search_address(elasticsearch, opensearch)
    store = None if sparql is None else StoreAddress(sparql, sparql_update, graph_store)
    if search or store:
        return Servers(search, store, DEFAULT_NAME if name is None else name)
    if name is not None:
        raise click.UsageError("--name needs --elasticsearch, --opensearch or --sparql.")
    return None
