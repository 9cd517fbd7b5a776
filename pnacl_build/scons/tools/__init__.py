"""Serves SCons's own tools: Configure, compilation_db and ninja."""
