from .api import Paystack

__all__ = ["Paystack"]
