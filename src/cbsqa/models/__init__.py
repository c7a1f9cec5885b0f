"""Decoders that write an expression for a question, and their training."""
