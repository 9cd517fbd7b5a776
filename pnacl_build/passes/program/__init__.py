"""Steps that see a whole linked program. Each opens the functions that it must change."""
