"""The fake providers: one process, with books of its own for each account."""
