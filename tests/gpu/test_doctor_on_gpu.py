"""The doctor's own kernels, compiled by the real driver and traced by the real CUPTI."""


def test_the_doctor_finds_that_tracing_works(recorder):
    assert "3 of 3" in recorder.run("doctor").stdout
