"""One file for each thing that a machine may lack. A helper that one adds goes through them all."""
