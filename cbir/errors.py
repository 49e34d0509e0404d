class UserError(Exception):
    """Bad input. The message names the cause, and is shown to the user as it is."""
