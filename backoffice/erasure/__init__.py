"""Erasing a customer. It reaches into every app's tables, so it stands above them all."""
