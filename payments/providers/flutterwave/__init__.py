"""Flutterwave, API v3: hosted links, refunds and transfers."""
