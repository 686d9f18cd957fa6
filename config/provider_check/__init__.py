"""`payonce check_provider`: trying what PayOnce assumes of a provider on one of its accounts.

`steps.py` gives the order of the check, and `assumptions.py` its lines.
"""
