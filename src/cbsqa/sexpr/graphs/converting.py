"""A query in either language as an expression."""

from cbsqa.sexpr.graphs.tree import Query


def converted(sparql: str | None, cypher: str | None) -> Query | None:
    """None without a query. Each parser is imported on use, since Cypher's needs an extra."""
    if sparql:
        from cbsqa.sexpr.graphs.from_sparql import from_sparql

        return from_sparql(sparql)
    if cypher:
        from cbsqa.sexpr.graphs.from_cypher import from_cypher

        return from_cypher(cypher)
    return None
