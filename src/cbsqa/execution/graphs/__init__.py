"""Graph expressions as SPARQL and as Cypher."""
