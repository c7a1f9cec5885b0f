"""Table metadata as an RDF graph, in a versioned index folder."""
