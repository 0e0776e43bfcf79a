"""The doctor's own kernels, compiled by the real driver and traced by the real CUPTI."""

import pytest


def test_the_doctor_finds_that_tracing_works(recorder):
    assert "3 of 3" in recorder.run("doctor").stdout


@pytest.mark.serial
def test_the_doctor_finds_that_pcs_can_be_sampled(recorder):
    findings = recorder.run("doctor").stdout
    print(findings)
    assert "ok       PC sampling" in findings
