"""Runs the whole service on one machine, as child processes that it sees only from outside."""
