"""Payout runs.

`plan` says what each seller gets. `preview` shows that, and `making` acts on it, for a request or
for one of the `schedules`. `sending` paces the payouts, and `progress` says how they stand.
"""
