"""Closing a month: asking the providers, the checklist, the closing itself, and the exports."""
