"""Each conditional against the paper's formulas, written out here with SciPy's distributions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, stats

from gaze.analysis.targets import gibbs
from gaze.analysis.targets.chains import hyper_of
from gaze.analysis.targets.held_out import log_likelihood
from gaze.analysis.targets.settings import FitSettings
from gaze.analysis.targets.viewing_data import Packed

POINTS = np.array([(-30.0, 5), (10, -20), (40, 10), (0, 30), (-20, -10), (35, 25)])
GAUSSIANS = np.array(
    [(-25.0, 0, 1500, 300, 1200), (30, 5, 1100, -200, 1800), (0, 20, 2500, 0, 900)]
)
THETA = np.array([(0.8, 0.3, 0.5), (0.2, 0.6, 0.7)])
RATES = np.array([2.5, 0.8, 1.6])
HYPER = hyper_of(FitSettings())


def packed(points, viewing_of, task_of):
    return Packed(points, np.array(viewing_of), np.array(task_of), max(task_of) + 1)


def likelihood(points, labels):
    return np.prod(
        [
            stats.multivariate_normal((x, y), [(xx, xy), (xy, yy)]).pdf(point)
            for point, (x, y, xx, xy, yy) in zip(points, GAUSSIANS[list(labels)], strict=True)
        ]
    )


def printed_prior(labels, theta, visits):
    """Section 3.1. `visits` is the distribution of how many targets a viewing visits."""
    counts = np.bincount(labels, minlength=len(RATES))
    truncated = stats.poisson.pmf(counts, RATES) / (1 - np.exp(-RATES))
    return visits.pmf((counts > 0).sum()) * np.where(counts, theta * truncated, 1 - theta).prod()


def labellings(count):
    return list(itertools.product(range(len(RATES)), repeat=count))


def sampled_labellings(data, now, is_gmm):
    rng, labels = np.random.default_rng(1), np.zeros(len(data.points), np.int64)
    counts, seen = gibbs.count_labels(data, labels, len(RATES)), []
    for _ in range(60_000):
        gibbs.draw_labels(rng, data, now, is_gmm, labels, counts)
        seen.append(tuple(labels))
    assert (counts == gibbs.count_labels(data, labels, len(RATES))).all()
    return seen


def distance(seen, exact):
    """Total variation. Sampling noise alone gives about 0.01 here."""
    times, total = Counter(seen), sum(exact.values())
    return sum(abs(times[key] / len(seen) - value / total) for key, value in exact.items()) / 2


def test_labels_follow_the_enumerated_conditional():
    appetites = np.array([1.5, 6.0])
    data = packed(POINTS, [0, 0, 0, 0, 1, 1], [0, 1])
    seen = sampled_labellings(data, gibbs.Parameters(GAUSSIANS, THETA, RATES, appetites), False)
    for viewing, rows in enumerate([slice(0, 4), slice(4, 6)]):
        exact, with_multinomial = {}, {}
        for labels in labellings(len(POINTS[rows])):
            prior = printed_prior(labels, THETA[viewing], stats.poisson(appetites[viewing]))
            exact[labels] = prior * likelihood(POINTS[rows], labels)
            orders = np.prod([np.arange(1, n + 1).prod() for n in np.bincount(labels)])
            with_multinomial[labels] = exact[labels] * orders
        own = [labels[rows] for labels in seen]
        assert distance(own, exact) < 0.02
        assert distance(own, with_multinomial) > 0.05


def test_the_gmm_labels_follow_theirs():
    weights = np.array([(0.6, 0.1, 0.3)])
    data = packed(POINTS[:4], [0] * 4, [0])
    seen = sampled_labellings(data, gibbs.Parameters(GAUSSIANS, weights, RATES, np.ones(1)), True)
    exact = {
        labels: weights[0, list(labels)].prod() * likelihood(POINTS[:4], labels)
        for labels in labellings(4)
    }
    assert distance(seen, exact) < 0.02


@pytest.mark.parametrize(
    ("fixations", "visitors", "alpha", "beta"),
    [
        (0, 0, 4, 2),
        (1, 1, 4, 2),
        (30, 12, 4, 2),
        (500, 500, 4, 2),
        (9000, 40, 4, 2),
        (3, 3, 0.5, 9),
    ],
)
def test_lambda_follows_its_density(fixations, visitors, alpha, beta):
    rng = np.random.default_rng(2)
    draws = [
        gibbs.draw_rate(rng, alpha + fixations * 1.0, beta * 1.0, visitors * 1.0)
        for _ in range(5000)
    ]
    rates = np.geomspace(min(draws) / 1000, max(draws) * 3, 200_000)
    # The prior, times each visitor's truncated Poisson, less the terms without lambda.
    log_density = stats.gamma.logpdf(rates, alpha, scale=1 / beta) + fixations * np.log(rates)
    log_density -= visitors * (rates + np.log(-np.expm1(-rates)))
    area = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), rates, initial=0)
    assert stats.kstest(draws, lambda x: np.interp(x, rates, area / area[-1])).pvalue > 0.01


def test_gaussians_follow_the_normal_inverse_wishart():
    rng, count = np.random.default_rng(3), len(POINTS)
    points = POINTS @ [(3, 2), (0, 1)] + (200, -100)
    data, drawn = packed(points, [0] * count, [0]), np.empty((6000, 1, 5))
    for gaussians in drawn:
        gibbs.draw_gaussians(rng, data, HYPER, np.zeros(count, np.int64), gaussians, False)

    kappa, mean = 0.01 + count, points.mean(axis=0)
    scale = 5 * 50**2 * np.eye(2) + count * np.cov(points.T, bias=True)
    scale += 0.01 * count / kappa * np.outer(mean, mean)
    covariances = stats.invwishart(5 + count, scale).rvs(6000, random_state=rng)
    means = [rng.multivariate_normal(count * mean / kappa, each / kappa) for each in covariances]
    expected = np.column_stack([means, covariances.reshape(-1, 4)[:, [0, 1, 3]]])
    assert stats.ks_2samp(drawn[:, 0], expected).pvalue.min() > 0.001


def test_theta_and_gamma_follow_their_conjugate_conditionals():
    rng = np.random.default_rng(4)
    data = packed(POINTS, [0, 0, 0, 1, 2, 2], [0, 0, 1])
    counts = gibbs.count_labels(data, np.array([0, 0, 1, 0, 2, 2]), 3)
    now = gibbs.Parameters(GAUSSIANS, THETA.copy(), RATES.copy(), np.ones(3))
    drawn = []
    for _ in range(3000):
        gibbs.draw_visiting(rng, data, HYPER, counts, now, False)
        drawn.append([*now.weights.ravel(), *now.appetites])
    thetas = [(3, 1), (2, 2), (1, 3), (1, 2), (1, 2), (2, 1)]
    expected = [stats.beta(*shapes) for shapes in thetas]
    expected += [stats.gamma(10 + visited, scale=1 / 3) for visited in (2, 1, 1)]
    for values, distribution in zip(np.transpose(drawn), expected, strict=True):
        assert stats.kstest(values, distribution.cdf).pvalue > 0.001


def test_a_held_out_viewing_gets_its_enumerated_likelihood():
    rng = np.random.default_rng(5)
    draws = gibbs.Draws(None, GAUSSIANS[None], THETA[None], RATES[None], None)
    estimates = [log_likelihood(rng, POINTS[:5], 1, draws, FitSettings()) for _ in range(1000)]
    # A Poisson whose rate is Gamma(10, 2) is negative binomial.
    priors = {
        each: printed_prior(each, THETA[1], stats.nbinom(10, 2 / 3)) for each in labellings(5)
    }
    exact = sum(prior * likelihood(POINTS[:5], each) for each, prior in priors.items())
    assert np.mean(estimates) == pytest.approx(np.log(exact / sum(priors.values())), abs=0.03)
