"""The Gibbs sampler, compiled. It is one file because Numba's cache watches only the caller's."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from cbir.lib.geometry import Floats
from gaze.analysis.targets.viewing_data import Indices, Packed

compiled = njit(cache=True, nogil=True, error_model="numpy")

NEGLIGIBLE = -30.0
TINY = 1e-300


class Hyper(NamedTuple):
    """`settings.Priors`, in a form that Numba takes."""

    size: float
    nu: float
    kappa: float
    theta_alpha: float
    theta_beta: float
    gamma_alpha: float
    gamma_beta: float
    lambda_alpha: float
    lambda_beta: float
    gmm_alpha: float
    """0 for the paper's own mixture."""


class Parameters(NamedTuple):
    gaussians: Floats
    """(K, 5) the mean's x and y, then the covariance's xx, xy and yy."""
    weights: Floats
    """(tasks, K) theta, or the GMM's mixing weights."""
    rates: Floats
    """(K,) lambda."""
    appetites: Floats
    """(viewings,) gamma: how many targets each tends to visit."""


class Draws(NamedTuple):
    """Each has the draws along its first axis."""

    labels: NDArray[np.int8]
    gaussians: Floats
    weights: Floats
    rates: Floats
    log_posterior: Floats


@compiled
def run_chain(
    rng: Generator,
    data: Packed,
    hyper: Hyper,
    labels: Indices,
    regions: int,
    skip: int,
    keep: int,
    thin: int,
) -> Draws:
    """Discard `skip` sweeps, then keep `keep` draws, `thin` apart. `labels` moves along."""
    viewings = len(data.task_of)
    now = Parameters(
        np.empty((regions, 5)), np.empty((data.tasks, regions)), np.ones(regions), np.ones(viewings)
    )
    draws = Draws(
        np.empty((keep, len(labels)), np.int8),
        np.empty((keep, regions, 5)),
        np.empty((keep, data.tasks, regions)),
        np.empty((keep, regions)),
        np.empty(keep),
    )
    counts = count_labels(data, labels, regions)
    for sweep in range(1, skip + keep * thin + 1):
        is_kept = sweep > skip and (sweep - skip) % thin == 0
        score = draw_gaussians(rng, data, hyper, labels, now.gaussians, is_kept)
        if hyper.gmm_alpha:
            score += draw_gmm_weights(rng, data, hyper, counts, now.weights)
        else:
            score += draw_visiting(rng, data, hyper, counts, now, is_kept)
        if is_kept:
            draw = (sweep - skip) // thin - 1
            for fixation in range(len(labels)):
                draws.labels[draw, fixation] = labels[fixation]
            for k in range(regions):
                draws.rates[draw, k] = now.rates[k]
                for value in range(5):
                    draws.gaussians[draw, k, value] = now.gaussians[k, value]
                for task in range(data.tasks):
                    draws.weights[draw, task, k] = now.weights[task, k]
            draws.log_posterior[draw] = score
        draw_labels(rng, data, now, hyper.gmm_alpha > 0, labels, counts)
    return draws


@compiled
def count_labels(data: Packed, labels: Indices, regions: int) -> Indices:
    """(viewings, K) l_ik."""
    counts = np.zeros((len(data.task_of), regions), np.int64)
    for fixation in range(len(labels)):
        counts[data.viewing_of[fixation], labels[fixation]] += 1
    return counts


@compiled
def draw_labels(
    rng: Generator, data: Packed, now: Parameters, is_gmm: bool, labels: Indices, counts: Indices
) -> None:
    """Each fixation's target in turn, given all the others. It keeps `counts` in step.

    Beside the density, a target with l of the viewing's other fixations weighs lambda / (l + 1).
    One with none weighs theta / (1 - theta) * lambda / (exp(lambda) - 1) * gamma / (m + 1).
    """
    points, viewing_of, task_of, tasks = data
    gaussians, weights, rates, appetites = now
    regions = len(rates)
    forms, log_rates, opening = (
        np.empty((4, regions)),
        np.empty(regions),
        np.empty((tasks, regions)),
    )
    for k in range(regions):
        xx, xy, yy = gaussians[k, 2], gaussians[k, 3], gaussians[k, 4]
        determinant = xx * yy - xy * xy
        forms[0, k], forms[2, k] = -0.5 * yy / determinant, -0.5 * xx / determinant
        forms[1, k], forms[3, k] = xy / determinant, -0.5 * math.log(determinant)
        log_rates[k] = math.log(rates[k])
        first = log_rates[k] - log_expm1(rates[k])
        for task in range(tasks):
            weight = weights[task, k]
            opening[task, k] = (
                math.log(weight) if is_gmm else math.log(weight / (1 - weight)) + first
            )
    log_next = np.empty(max(regions, counts.max()) + 8)
    for count in range(len(log_next)):
        log_next[count] = math.log(count + 1)

    odds = np.empty(regions)
    viewing, task, active, log_appetite = -1, 0, 0, 0.0
    for fixation in range(len(labels)):
        if viewing_of[fixation] != viewing:
            viewing = viewing_of[fixation]
            task, active, log_appetite = task_of[viewing], 0, math.log(appetites[viewing])
            for k in range(regions):
                active += counts[viewing, k] > 0
        counts[viewing, labels[fixation]] -= 1
        active -= counts[viewing, labels[fixation]] == 0
        one_more = 0.0 if is_gmm else log_appetite - log_next[active]
        highest = -np.inf
        for k in range(regions):
            dx, dy = points[fixation, 0] - gaussians[k, 0], points[fixation, 1] - gaussians[k, 1]
            count = 0 if is_gmm else counts[viewing, k]
            log_count = log_next[count] if count < len(log_next) else math.log(count + 1)
            prior = log_rates[k] - log_count if count else opening[task, k] + one_more
            odds[k] = (forms[0, k] * dx + forms[1, k] * dy) * dx + forms[2, k] * dy * dy
            odds[k] += forms[3, k] + prior
            highest = max(highest, odds[k])
        total = 0.0
        for k in range(regions):
            if odds[k] - highest > NEGLIGIBLE:
                total += math.exp(odds[k] - highest)
            odds[k] = total
        threshold, chosen = rng.random() * total, 0
        for k in range(regions - 1):
            chosen += odds[k] <= threshold
        labels[fixation] = chosen
        active += counts[viewing, chosen] == 0
        counts[viewing, chosen] += 1


@compiled
def draw_gaussians(
    rng: Generator, data: Packed, hyper: Hyper, labels: Indices, gaussians: Floats, scored: bool
) -> float:
    """From their normal-inverse-Wishart conditionals, with prior scale matrix nu * S.

    If `scored`, returns the log likelihood of the positions with the Gaussians integrated out.
    """
    sums = np.zeros((len(gaussians), 6))
    for fixation in range(len(labels)):
        k, x, y = labels[fixation], data.points[fixation, 0], data.points[fixation, 1]
        sums[k, 0] += 1
        sums[k, 1] += x
        sums[k, 2] += y
        sums[k, 3] += x * x
        sums[k, 4] += x * y
        sums[k, 5] += y * y
    scale, score = hyper.nu * hyper.size**2, 0.0
    for k in range(len(gaussians)):
        kappa, nu = hyper.kappa + sums[k, 0], hyper.nu + sums[k, 0]
        x, y = sums[k, 1] / kappa, sums[k, 2] / kappa
        xx, xy = scale + sums[k, 3] - kappa * x * x, sums[k, 4] - kappa * x * y
        yy = scale + sums[k, 5] - kappa * y * y
        rest = yy - xy * xy / xx
        # The covariance's Cholesky factor, from the inverse-Wishart's independent parts.
        across = math.sqrt(xx / (2 * rng.standard_gamma((nu - 1) / 2)))
        down = math.sqrt(rest / (2 * rng.standard_gamma(nu / 2)))
        shear = across * (xy / xx + down / math.sqrt(xx) * rng.standard_normal())
        first, second = rng.standard_normal(), rng.standard_normal()
        gaussians[k, 0] = x + across * first / math.sqrt(kappa)
        gaussians[k, 1] = y + (shear * first + down * second) / math.sqrt(kappa)
        gaussians[k, 2], gaussians[k, 3] = across * across, across * shear
        gaussians[k, 4] = shear * shear + down * down
        if scored:
            score += math.lgamma(nu / 2) + math.lgamma((nu - 1) / 2)
            score -= nu / 2 * math.log(xx * rest) + math.log(kappa)
    return score


@compiled
def draw_visiting(
    rng: Generator, data: Packed, hyper: Hyper, counts: Indices, now: Parameters, scored: bool
) -> float:
    """Theta, lambda and gamma.

    If `scored`, returns the log prior of the labels and lambda, with the others integrated out.
    """
    viewings, regions = counts.shape
    visited, viewings_of = np.zeros((data.tasks, regions)), np.zeros(data.tasks)
    fixations, score = np.zeros(regions), 0.0
    for viewing in range(viewings):
        task, active = data.task_of[viewing], 0
        viewings_of[task] += 1
        for k in range(regions):
            count = counts[viewing, k]
            active += count > 0
            visited[task, k] += count > 0
            fixations[k] += count
            if scored:
                score -= math.lgamma(count + 1)
        shape, rate = hyper.gamma_alpha + active, hyper.gamma_beta + 1
        now.appetites[viewing] = max(rng.standard_gamma(shape) / rate, TINY)
        if scored:
            score += math.lgamma(shape) - shape * math.log(rate) - math.lgamma(active + 1)
    for k in range(regions):
        visitors = 0.0
        for task in range(data.tasks):
            visitors += visited[task, k]
            yes = hyper.theta_alpha + visited[task, k]
            no = hyper.theta_beta + viewings_of[task] - visited[task, k]
            now.weights[task, k] = min(max(rng.beta(yes, no), TINY), 1 - 1e-15)
            if scored:
                score += math.lgamma(yes) + math.lgamma(no)
        shape = hyper.lambda_alpha + fixations[k]
        now.rates[k] = draw_rate(rng, shape, hyper.lambda_beta, visitors)
        if scored:
            score += _log_rate_density(math.log(now.rates[k]), shape, hyper.lambda_beta, visitors)
    return score


@compiled
def draw_gmm_weights(
    rng: Generator, data: Packed, hyper: Hyper, counts: Indices, weights: Floats
) -> float:
    """From each task's Dirichlet. Returns the labels' log prior with them integrated out."""
    shapes, score = np.full(weights.shape, hyper.gmm_alpha), 0.0
    for viewing in range(len(counts)):
        for k in range(counts.shape[1]):
            shapes[data.task_of[viewing], k] += counts[viewing, k]
    for task in range(data.tasks):
        total = 0.0
        for k in range(counts.shape[1]):
            weights[task, k] = max(rng.standard_gamma(shapes[task, k]), TINY)
            total += weights[task, k]
            score += math.lgamma(shapes[task, k])
        for k in range(counts.shape[1]):
            weights[task, k] /= total
    return score


@compiled
def draw_rate(rng: Generator, shape: float, rate: float, visitors: float) -> float:
    """An exact draw from x ** (shape - 1) * exp(-rate * x) / (exp(x) - 1) ** visitors.

    The density of log x is log-concave, so tangents on each side of its mode lie above it,
    and rejection under them is exact.
    """
    mode, steepness = (shape - visitors) / (rate + visitors / 2), 1.0
    for _ in range(3):
        missed = -math.expm1(-mode)
        steepness = rate + visitors * (missed - mode * (1 - missed)) / missed**2
        mode += (shape - rate * mode - visitors * mode / missed) / steepness
    width = 1 / math.sqrt(steepness * mode)
    left, right = math.log(mode) - width, math.log(mode) + width
    rise = _rate_slope(left, shape, rate, visitors)
    fall = -_rate_slope(right, shape, rate, visitors)
    at_left = _log_rate_density(left, shape, rate, visitors)
    at_right = _log_rate_density(right, shape, rate, visitors)
    corner = (at_right - at_left + rise * left + fall * right) / (rise + fall)
    top = at_left + rise * (corner - left)
    while True:
        drop = rng.standard_exponential()
        tried = (
            corner - drop / rise if rng.random() * (rise + fall) < fall else corner + drop / fall
        )
        gap = top - drop - _log_rate_density(tried, shape, rate, visitors)
        if rng.standard_exponential() >= gap:
            return max(math.exp(tried), TINY)


@compiled
def _log_rate_density(log_x: float, shape: float, rate: float, visitors: float) -> float:
    x = max(math.exp(log_x), TINY)
    return shape * log_x - rate * x - visitors * log_expm1(x)


@compiled
def _rate_slope(log_x: float, shape: float, rate: float, visitors: float) -> float:
    x = math.exp(log_x)
    return shape - rate * x + visitors * x / math.expm1(-x)


@compiled
def log_expm1(x: float) -> float:
    return x + math.log(-math.expm1(-x))


@compiled
def memberships(
    rng: Generator, data: Packed, fixed: Parameters, hyper: Hyper, labels: Indices, sweeps: int
) -> Floats:
    """(fixations, K) how often each is on each target, with only labels and gamma drawn."""
    regions = len(fixed.rates)
    counts, shares = count_labels(data, labels, regions), np.zeros((len(labels), regions))
    for sweep in range(-(sweeps // 10), sweeps):
        for viewing in range(len(counts)):
            shape = hyper.gamma_alpha
            for k in range(regions):
                shape += counts[viewing, k] > 0
            fixed.appetites[viewing] = rng.standard_gamma(shape) / (hyper.gamma_beta + 1)
        draw_labels(rng, data, fixed, hyper.gmm_alpha > 0, labels, counts)
        for fixation in range(len(labels) * (sweep >= 0)):
            shares[fixation, labels[fixation]] += 1 / sweeps
    return shares
