import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchive.queries.compare.effects import effect
from benchive.queries.compare.statistics import Evidence, Replicates, judge, paired, unpaired
from benchive.queries.compare.student import critical_value


def one_run(rounds):
    return Replicates([sum(rounds) / len(rounds)], [rounds])


def evidence(a, b, min_effect=0.05):
    difference = unpaired(a, b)
    return Evidence(math.exp(difference.mean), difference, min_effect)


def noise(rng, size=0.02, shift=0.0, count=6):
    return [rng.gauss(shift, size) for _ in range(count)]


@given(st.floats(1e-8, 0.3), st.integers(4, 480))
def test_critical_values_agree_with_scipy(alpha, quarters):
    expected = stats.t.isf(alpha / 2, quarters / 4)
    assert critical_value(alpha, quarters / 4) == pytest.approx(expected, rel=1e-5)


def test_intervals_are_those_of_welch_and_of_the_paired_test():
    rng = random.Random(1)
    a, b = noise(rng), noise(rng, 0.05, 0.1)
    for difference, reference in (
        (unpaired(one_run(a), one_run(b)), stats.ttest_ind(b, a, equal_var=False)),
        (paired(dict(enumerate(a)), dict(enumerate(b))), stats.ttest_rel(b, a)),
    ):
        assert difference.variance.freedom == pytest.approx(reference.df)
        t = difference.mean / math.sqrt(difference.variance.size)
        assert t == pytest.approx(reference.statistic)


def test_noise_alone_is_seldom_called_in_any_of_many_cases():
    rng = random.Random(2)
    alarms = 0
    for _ in range(100):
        cases = [evidence(one_run(noise(rng, 0.2)), one_run(noise(rng, 0.2))) for _ in range(50)]
        alarms += any(each.verdict in ("faster", "slower") for each in judge(cases))
    assert alarms <= 8


def test_one_real_change_is_found_among_many_cases():
    rng = random.Random(3)
    cases = [evidence(one_run(noise(rng)), one_run(noise(rng))) for _ in range(399)]
    cases.append(evidence(one_run(noise(rng)), one_run(noise(rng, shift=-0.15))))
    verdicts = [each.verdict for each in judge(cases)]
    assert (verdicts[-1], verdicts.count("slower"), verdicts.count("faster")) == ("slower", 1, 0)


def test_runs_that_disagree_outweigh_their_tight_rounds():
    rng = random.Random(4)
    levels = [-0.2, 0.0, 0.2]
    a = Replicates(levels, [noise(rng, 0.001, level) for level in levels])
    assert judge([evidence(a, one_run(noise(rng, 0.001, -0.25)))])[0].verdict == "inconclusive"


def test_two_runs_a_side_prove_more_than_one():
    rng = random.Random(5)
    a, b = (Replicates([x, x + 0.001], [noise(rng), noise(rng)]) for x in (0, -0.1))
    assert {each.verdict for each in judge([evidence(a, b)] * 400)} == {"slower"}


def test_a_single_value_gives_no_interval():
    assert unpaired(Replicates([0.0]), Replicates([1.0, 1.1, 1.2])) is None
    assert paired({0: 1.0}, {0: 2.0, 1: 2.0}) is None


rounds = st.lists(st.floats(-3, 3), min_size=2, max_size=8)


@given(rounds, rounds)
def test_swapping_the_sides_mirrors_the_verdict(a, b):
    (forth,), (back,) = (judge([evidence(one_run(x), one_run(y))]) for x, y in ((a, b), (b, a)))
    assert forth.low == pytest.approx(1 / back.high)
    assert back.verdict == {"faster": "slower", "slower": "faster"}.get(
        forth.verdict, forth.verdict
    )
    if forth.verdict == "same":
        assert 1 / 1.05 <= forth.low <= forth.high <= 1.05


def test_an_unknown_benchmark_or_device_needs_five_percent():
    assert effect(None, "compute.fma", None).size == effect("gpu", "mine.own", None).size == 0.05
