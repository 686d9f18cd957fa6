"""The payment page that a customer sees."""
