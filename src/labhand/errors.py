"""Failures that a user can act on. Each message names the cause and what to do next."""


class LabhandError(Exception):
    """A named failure, which the command prints without a traceback."""


class InputError(LabhandError):
    """An argument or a file is wrong."""
