from .api import Wave

__all__ = ["Wave"]
