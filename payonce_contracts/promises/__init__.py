"""What the service relies on from any adapter, one topic to a module."""
