"""The HTTP API: thin entrances that parse a request and call one use-case."""
