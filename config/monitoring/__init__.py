"""Metrics, heartbeats and logs."""
