"""Events on their way to the shop: at least once each, under an id that never changes."""
