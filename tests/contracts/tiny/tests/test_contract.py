from payonce_contracts import *  # noqa: F403

PROVIDERS = ["tiny", "till"]
