"""The use-cases. Views, tasks, commands and admin actions each call one of them.

Locks are taken in one order: the order, its payment, sellers by id, the operation, the account's
funds, stored request keys. No provider is called while a transaction is open.
"""
