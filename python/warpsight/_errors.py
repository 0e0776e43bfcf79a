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
    """A recorder, timer or consumer of counters was used in a forked child of the process that made it."""


class MetricError(Error, ValueError):
    """No metric was named, or one that the GPU does not have."""


class TooManyPassesError(Error):
    """The GPU can't count these metrics, and those of its other consumers, all at once."""


class NoDeviceError(Error):
    """There is no such GPU."""


class CountersPermissionError(Error):
    """The driver keeps the counters from this user."""


class CountersBusyError(Error):
    """Another process is sampling the GPU."""


class CountersUnsupportedError(Error):
    """This GPU or this CUPTI can't sample counters."""


class SamplerError(Error):
    """Sampling has failed. All that it took before has been read."""
