"""The rows that precede a call: attempts, outgoing money, operations, and their limits."""
