"""From a user's bytes to text that LLVM has judged. Start at `source` and `upgrade`."""
