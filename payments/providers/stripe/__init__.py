"""Stripe: Checkout, PaymentIntents, Refunds and Connect Transfers."""
