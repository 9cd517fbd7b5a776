"""Rules for intrinsics, a file for each family. `dispatch` is the pass."""
