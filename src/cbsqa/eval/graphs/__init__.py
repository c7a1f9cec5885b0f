"""Scores the answers from RDF and Cypher graphs."""
