"""Whether today's answer still says all that the release's said."""


def differences(old, new, where=""):
    """Each released value that has changed or gone. An object may have gained fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{where}.{name} is gone" for name in old if name not in new]
        kept = [name for name in old if name in new]
        return gone + [d for n in kept for d in differences(old[n], new[n], f"{where}.{n}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [d for n in range(len(old)) for d in differences(old[n], new[n], f"{where}[{n}]")]
    # The types too, since True == 1 and 1 == 1.0.
    return [] if (type(old), old) == (type(new), new) else [f"{where} was {old!r}, is {new!r}"]
