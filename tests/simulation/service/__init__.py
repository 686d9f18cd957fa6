"""The real service, run from outside: its database, its processes, and what it has on record."""
