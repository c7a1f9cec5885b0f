"""An RDF or Cypher graph as arrays that the decoder can walk."""
