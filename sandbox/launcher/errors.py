class LaunchError(Exception):
    """Something that the user can mend. The message says what, and is shown as it is."""
