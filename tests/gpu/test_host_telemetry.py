"""The host's tracks against known loads, on the machine that has the GPU."""

import pytest
from recorder import known_loads


@pytest.mark.serial
def test_cpu_time_and_memory_agree_with_getrusage(recorder):
    known_loads.check_cpu_time_and_memory(recorder)


@pytest.mark.serial
def test_loopback_traffic_of_a_known_size(recorder):
    known_loads.check_loopback(recorder)


def test_context_switches_of_all_threads(recorder):
    known_loads.check_context_switches(recorder)
