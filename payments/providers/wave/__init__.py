"""Wave: checkout sessions, their refunds, and payouts."""
