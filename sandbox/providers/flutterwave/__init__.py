from .api import Flutterwave

__all__ = ["Flutterwave"]
