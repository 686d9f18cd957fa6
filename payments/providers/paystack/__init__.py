"""Paystack: transactions, refunds and transfers."""
