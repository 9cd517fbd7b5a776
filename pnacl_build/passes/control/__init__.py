"""Control flow becomes branches and switches."""
