"""Fake Stripe, Paystack, Flutterwave and Wave: one process with its own books."""
