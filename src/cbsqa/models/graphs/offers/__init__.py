"""What may follow a draft: only the entities, relations and types that the graph has at that point."""
