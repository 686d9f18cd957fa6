from .api import Stripe

__all__ = ["Stripe"]
