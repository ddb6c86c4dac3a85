"""The exit statuses of `cmtc`."""

from enum import IntEnum


class ExitStatus(IntEnum):
    FAILURE = 1
    BAD_INPUT = 2
    NO_MODEL = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141  # what a shell reports of a tool that SIGPIPE ends
