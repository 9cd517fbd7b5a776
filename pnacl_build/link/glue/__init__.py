"""Code that the linker writes: start-up, exit and thunks."""
