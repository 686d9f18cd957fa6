from .api import Flutterwave

FAKE = Flutterwave
