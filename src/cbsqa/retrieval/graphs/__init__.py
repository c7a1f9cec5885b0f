"""Finds the nodes of an RDF or Cypher graph that a question names."""
