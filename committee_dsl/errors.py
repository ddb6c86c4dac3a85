"""The errors that users see. Each message names its cause, so none needs a traceback."""


class CommitteeError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(CommitteeError, ValueError):
    """A call, spec, table or model file that the user can mend."""


class DataError(InputError):
    """A table that cannot be read, or cannot be used as asked."""


class NoModelError(CommitteeError, RuntimeError):
    """A fit ended without a committee, where the caller needs one."""


class SolverError(CommitteeError, RuntimeError):
    """A back end failed."""
