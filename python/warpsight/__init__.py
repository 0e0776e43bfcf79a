"""Warpsight from Python: record, name regions, time kernels and graph nodes, sample the machine, and read recordings.

Each name loads its module when first used, so importing costs next to nothing and needs no GPU.
"""

TYPE_CHECKING = False  # typing's own would take longer to import than all of this

if TYPE_CHECKING:
    from ._bench import Benchmark, Durations, KernelDurations, bench
    from ._common import __version__, cupti_interface, synchronize
    from ._counters import Counters, CounterSettings, configure_counters, counter_settings
    from ._errors import (
        CountersBusyError,
        CountersPermissionError,
        CountersUnsupportedError,
        CuptiBusyError,
        Error,
        ForkedError,
        MetricError,
        NoDeviceError,
        NotTimingError,
        RecordsDroppedError,
        SamplerError,
        TimingNestedError,
        TooManyPassesError,
    )
    from ._kernel_timer import Kernel, KernelTimes, measure, start_timing, stop_timing
    from ._node_timer import NodeTimer, ResolverError
    from ._ranks import Ranks, summarize
    from ._recorder import Recorder, record
    from ._region import label_node, region
    from ._samples import Samples
    from ._spans import NamedSpans, SpanKind, Spans
    from ._tables import Recording, Table, open, query, tables
    from ._telemetry import Gap, Readings, Telemetry, Track

__all__ = [
    "Benchmark",
    "CounterSettings",
    "Counters",
    "CountersBusyError",
    "CountersPermissionError",
    "CountersUnsupportedError",
    "CuptiBusyError",
    "Durations",
    "Error",
    "ForkedError",
    "Gap",
    "Kernel",
    "KernelDurations",
    "KernelTimes",
    "MetricError",
    "NamedSpans",
    "NoDeviceError",
    "NodeTimer",
    "NotTimingError",
    "Ranks",
    "Readings",
    "Recorder",
    "Recording",
    "RecordsDroppedError",
    "ResolverError",
    "SamplerError",
    "Samples",
    "SpanKind",
    "Spans",
    "Table",
    "Telemetry",
    "TimingNestedError",
    "TooManyPassesError",
    "Track",
    "__version__",
    "bench",
    "configure_counters",
    "counter_settings",
    "cupti_interface",
    "label_node",
    "measure",
    "open",
    "query",
    "record",
    "region",
    "start_timing",
    "stop_timing",
    "summarize",
    "synchronize",
    "tables",
]

_NAMES = {
    "_bench": "Benchmark Durations KernelDurations bench",
    "_common": "__version__ cupti_interface synchronize",
    "_counters": "CounterSettings Counters configure_counters counter_settings",
    "_errors": "CuptiBusyError Error ForkedError NotTimingError RecordsDroppedError TimingNestedError "
    "CountersBusyError CountersPermissionError CountersUnsupportedError "
    "MetricError NoDeviceError SamplerError TooManyPassesError",
    "_kernel_timer": "Kernel KernelTimes measure start_timing stop_timing",
    "_node_timer": "NodeTimer ResolverError",
    "_ranks": "Ranks summarize",
    "_recorder": "Recorder record",
    "_region": "label_node region",
    "_samples": "Samples",
    "_spans": "NamedSpans SpanKind Spans",
    "_tables": "Recording Table open query tables",
    "_telemetry": "Gap Readings Telemetry Track",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name):
        for module, names in _NAMES.items():
            if name in names.split():
                globals()[name] = value = getattr(__import__(module, globals(), level=1, fromlist=[name]), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
