"""The language that a question is parsed into, and running it on the graph."""
