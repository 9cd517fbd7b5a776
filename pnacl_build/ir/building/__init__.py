"""Making and replacing instructions: the builder, and the walk that applies rules."""
