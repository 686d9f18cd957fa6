"""The garbage collector of a server, which runs for weeks on what it loaded at its start."""

import gc

# At Python's own 700, a single request sets off several collections that find nothing.
_NEW_OBJECTS_PER_COLLECTION = 20_000


def collect_less() -> None:
    """Call it once all is loaded. Collecting that would only copy its pages into every fork."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
