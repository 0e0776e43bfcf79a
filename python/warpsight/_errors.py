"""The exceptions that stand for the C API's errors."""


class Error(RuntimeError):
    """The message says what failed and what to do. `errno` is the C API's code, or 0."""

    errno = 0


class CuptiBusyError(Error):
    """Another tool holds CUPTI, or took it during a timing."""


class TimingNestedError(Error):
    """A timing was started while one was running. That one goes on."""


class NotTimingError(Error):
    """A timing was stopped while none was running."""


class RecordsDroppedError(Error):
    """Some of a timing's kernels were lost, so it gives none."""


class ForkedError(Error):
    """A recorder or timer was used in a forked child of the process that made it."""
