"""The interval against studies whose true effect is known."""

import math

import numpy as np
import pytest
from scipy import stats

from search.ablation.intervals import paired_interval

STUDIES = 1500
EVEN, UNEVEN = np.linspace(250, 510, 16).round(), np.geomspace(20, 1500, 16).round()


def study(rng, effect, seeds, of_seeds, of_articles, questions):
    """Two models disagree on a question by about 40 points, whatever else is going on."""
    means = (
        effect
        + rng.normal(0, of_seeds, (seeds, 1))
        + rng.normal(0, of_articles, len(questions))
        + rng.normal(0, 40 / np.sqrt(questions), (seeds, len(questions)))
    )
    return paired_interval(means * questions, questions)


@pytest.mark.parametrize("questions", [EVEN, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize(("of_seeds", "of_articles"), [(0, 0), (0.6, 1), (3, 0.5), (0.2, 4)])
@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_it_covers_the_effect_about_95_times_in_100(seeds, of_seeds, of_articles, questions):
    rng = np.random.default_rng(seeds)
    found = [study(rng, 1.5, seeds, of_seeds, of_articles, questions) for _ in range(STUDIES)]
    coverage = np.mean([interval.low <= 1.5 <= interval.high for interval in found])
    print(f"coverage {coverage:.3f}")
    assert 0.935 < coverage < 0.995


def test_a_null_change_is_rarely_called_real_and_a_large_one_usually_is():
    rng = np.random.default_rng(0)
    null, large = (
        np.mean([not study(rng, effect, 3, 0.6, 1, EVEN).holds_zero for _ in range(STUDIES)])
        for effect in (0, 3)
    )
    print(f"called real: null {null:.3f}, large {large:.3f}")
    assert null < 0.05
    assert large > 0.85


def test_with_one_source_of_variation_it_is_students_interval():
    values = np.array([1.0, 2.0, 4.5, 3.0])
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    for means in (np.tile(values, (4, 1)), np.tile(values, (4, 1)).T):
        assert paired_interval(10 * means, np.full(4, 10))[1:] == pytest.approx(expected)


def test_one_seed_or_one_article_gives_no_bounds():
    assert paired_interval(np.ones((1, 3)), np.ones(3)) == (1, -math.inf, math.inf)
    assert paired_interval(np.array([[2, 0], [4, 0]]), np.array([1, 0])) == (3, -math.inf, math.inf)
