"""Answers from RDF and Cypher graphs."""
