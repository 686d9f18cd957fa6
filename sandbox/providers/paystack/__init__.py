from .api import Paystack

FAKE = Paystack
