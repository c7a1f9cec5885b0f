"""The expression language of RDF and Cypher graphs."""
