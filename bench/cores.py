"""Splits the CPUs between the measured thread and everything else."""

import os
from pathlib import Path


def siblings(cpu: int) -> set[int]:
    """The hardware threads of the CPU's core, itself included."""
    try:
        spans = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text().split(",")
    except OSError:
        return {cpu}
    return {n for span in spans for n in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)}


def reserve() -> set[int]:
    """Returns the CPU for measured threads, and keeps this process and its future children off that CPU's core."""
    allowed = os.sched_getaffinity(0)
    measured = max(allowed)  # The low-numbered CPUs take most interrupts.
    os.sched_setaffinity(0, allowed - siblings(measured) or allowed)
    return {measured}
