from .api import Wave

FAKE = Wave
