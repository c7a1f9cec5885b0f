"""A causal language model as the generator: it writes an expression as text, one line per move."""
