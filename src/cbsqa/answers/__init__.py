"""The typed answer, its wording and its justification."""
