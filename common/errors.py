"""The one error that users see without a traceback."""


class InputError(ValueError):
    """Something a user supplied cannot be used. The message names the cause and the remedy."""
