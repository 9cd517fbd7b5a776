"""Which definition each name means, what is needed, and merging that into one program."""
