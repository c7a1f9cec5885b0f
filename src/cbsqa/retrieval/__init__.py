"""From a question's words to the tables, measures and members that it may be about."""
