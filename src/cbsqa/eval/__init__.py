"""Metrics over question files."""
