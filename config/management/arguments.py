from argparse import ArgumentTypeError


def count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError("give a whole number above zero")
    return int(text)
