"""What the engine remembers of a cluster, and what is observed of one. All of it is plain data."""
