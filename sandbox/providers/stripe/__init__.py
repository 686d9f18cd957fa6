from .api import Stripe

FAKE = Stripe
