"""The stable form: its calling convention, its writer and its checker."""
