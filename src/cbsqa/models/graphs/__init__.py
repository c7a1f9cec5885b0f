"""The grammar of graph expressions, as menus for the decoder."""
