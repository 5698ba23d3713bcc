"""A whole cluster in a file."""
