"""From stable modules to one stable program. Start at `linker`."""
