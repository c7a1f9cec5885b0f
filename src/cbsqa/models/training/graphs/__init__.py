"""Training the decoder on RDF and Cypher graphs."""
