"""Till takes payments and refunds them. Tiny also pays sellers."""
