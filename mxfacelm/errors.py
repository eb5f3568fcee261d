"""The one exception that users are meant to see."""


class Error(Exception):
    """A fault in the input, the model or the set-up. Its message is one line naming the cause."""
