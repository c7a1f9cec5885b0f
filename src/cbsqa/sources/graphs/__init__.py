"""RDF and Cypher stores."""
