"""What the host's own builders were given: their flags, sources and libraries."""
