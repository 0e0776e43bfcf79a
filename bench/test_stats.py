"""The confidence intervals, on simulated times whose truth is known."""

import math
import random

import pytest
import stats


def simulate(rng: random.Random, mean: float, drift: list[float], processes: int, spread: float) -> list[list[float]]:
    """Each process has a bias of its own, each round a drift that all tools share, and each turn 1% of noise."""
    biases = [rng.gauss(1, spread) for _ in range(processes)]
    return [[mean * bias * shared * rng.gauss(1, 0.01) for shared in drift] for bias in biases]


@pytest.mark.parametrize(("freedom", "exact"), [(1, 12.706), (2, 4.303), (3, 3.182), (7, 2.365), (30, 2.042)])
def test_student_percentile_matches_the_tables(freedom: int, exact: float) -> None:
    assert stats.student_975(freedom) == pytest.approx(exact, rel=0.01)


def test_constant_times_give_exact_figures() -> None:
    baseline, floor, tool = ([[time] * 4] * 2 for time in (100.0, 140.0, 150.0))
    assert stats.slowdown(tool, baseline) == stats.Estimate(1.5, 1.5, 1.5, True)
    assert stats.added(tool, baseline, kernels=10) == stats.Estimate(5, 5, 5, True)
    assert stats.added_ratio(tool, floor, baseline) == stats.Estimate(1.25, 1.25, 1.25, True)


def test_drift_shared_by_a_round_cancels() -> None:
    drift = [1.0, 2.0, 0.5, 3.0, 1.5]
    found = stats.slowdown([[1.2 * time for time in drift]], [drift])
    assert (found.low, found.high) == pytest.approx((1.2, 1.2))


def test_many_rounds_do_not_hide_drift_between_processes() -> None:
    found = stats.slowdown([[time] * 100 for time in (0.9, 1.0, 1.1)], [[1.0] * 100] * 3)
    assert found.high - found.value == pytest.approx(4.303 * 0.1 / math.sqrt(3), rel=0.1)


@pytest.mark.parametrize("processes", [3, 8])
def test_intervals_cover_the_truth_without_being_idle(processes: int) -> None:
    rng, trials, covered, detected = random.Random(1), 300, 0, 0
    for _ in range(trials):
        drift = [rng.gauss(1, 0.1) for _ in range(12)]
        tool, baseline = (simulate(rng, mean, drift, processes, 0.05) for mean in (1.4, 1.0))
        found = stats.estimate(lambda a, b: a / b, tool, baseline, resamples=100)
        covered += found.low <= 1.4 <= found.high
        detected += found.low > 1
    assert 0.92 <= covered / trials <= 0.995
    assert detected / trials > 0.9


def test_one_process_is_flagged() -> None:
    assert not stats.slowdown([[1.0, 1.1]], [[1.0, 0.9], [1.0, 1.0]]).across_processes


def test_a_single_turn_bounds_nothing() -> None:
    assert stats.slowdown([[2.0]], [[1.0]]) == stats.Estimate(2, -math.inf, math.inf, False)


def test_no_ratio_to_a_floor_that_is_lost_in_the_noise() -> None:
    assert stats.added_ratio([[2.0, 2.0, 2.0]], [[0.9, 1.2, 1.0]], [[1.0, 1.0, 1.0]]) is None


def test_unequal_rounds_are_refused() -> None:
    with pytest.raises(ValueError, match="same rounds"):
        stats.slowdown([[1.0, 1.0]], [[1.0]])
