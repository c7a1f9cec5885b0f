"""The expression language: typed tree, parser and printer."""
