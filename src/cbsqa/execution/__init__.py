"""From an expression to cells and computed figures."""
