"""The error raised for anything that the user can put right."""


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message is one line that names the cause and place."""
