"""Errors, limits, files, worker processes and the store. Nothing here knows about IR."""
