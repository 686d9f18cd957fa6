"""Printing other people's text."""


def printable(text: str) -> str:
    """A provider's or a shop's words must not steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)
