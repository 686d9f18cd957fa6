"""The yardstick: a Django project with one DRF view, which inserts one row."""
