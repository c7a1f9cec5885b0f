"""Converts a SPARQL query to a graph expression."""

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.graphs.sparql_dialect import standard_sparql
from cbsqa.sexpr.graphs.tree import Query

__all__ = ["from_sparql", "standard_sparql"]

MAX_LENGTH = 20_000


def from_sparql(text: str) -> Query:
    """Raises ExpressionError, naming what no expression can say.

    The result follows the rules of expressions: rows and counts are distinct, text tests ignore case and
    language, and a comparison with another entity takes its greatest value.
    """
    # rdflib takes a second to build its grammar.
    from cbsqa.sexpr.graphs.sparql_reader import read_query
    from cbsqa.sexpr.graphs.sparql_trees import query_of

    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"The query has {len(text)} characters; the limit is {MAX_LENGTH}")
    try:
        return query_of(read_query(standard_sparql(text)))
    except RecursionError:
        raise ExpressionError("The query is nested too deeply") from None
