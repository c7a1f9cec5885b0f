"""The stages of the pipeline for each kind of index."""
