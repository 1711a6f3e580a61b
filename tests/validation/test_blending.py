import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survbag.metrics.brier import Status
from survbag.validation.blending import blend_weights, error_products, least_on_simplex


def products_for(n_rows, seed):
    """Three models of which the blend 0.8, 0.2, 0 is the truth."""
    rng = np.random.default_rng(seed)
    curves = rng.random((3, 1, n_rows))
    alive = rng.random(n_rows) < 0.8 * curves[0] + 0.2 * curves[1]
    return error_products(Status(alive, np.ones(n_rows)), curves, np.ones(1))


@pytest.mark.parametrize("seed", range(10))
def test_no_point_of_a_grid_on_the_simplex_is_better(seed):
    root = np.random.default_rng(seed).normal(size=(2 + seed % 3, 3)) + seed % 2
    matrix = 1e-3 * root.T @ root
    grid = np.array([(a, b, 60 - a - b) for a, b in itertools.product(range(61), repeat=2)]) / 60
    grid = grid[grid[:, 2] >= 0]
    best = least_on_simplex(matrix)
    assert best.min() >= 0
    assert best.sum() == pytest.approx(1)
    assert best @ matrix @ best <= ((grid @ matrix) * grid).sum(axis=1).min() + 1e-15


def test_products_give_the_loss_of_any_blend():
    rng = np.random.default_rng(0)
    curves, alive, weights = rng.random((2, 4, 5)), rng.random((4, 5)) < 0.5, rng.random((4, 5))
    blend = np.array([0.3, 0.7])
    direct = [0.1, 0.5, 0.4, 0] @ (weights * (0.3 * curves[0] + 0.7 * curves[1] - alive) ** 2)
    products = error_products(Status(alive, weights), curves, np.array([0, 1, 6, 10]))
    assert_allclose(products @ blend @ blend, direct)


def test_the_pull_towards_equality_fades_with_evidence():
    def weights(n_rows, seed):
        return blend_weights(products_for(n_rows, seed), np.ones(n_rows), np.arange(n_rows))

    assert_allclose(weights(50_000, 0), [0.8, 0.2, 0], atol=0.02)
    steadied = np.array([weights(20, seed) for seed in range(50)])
    free = np.array([least_on_simplex(products_for(20, seed).mean(axis=0)) for seed in range(50)])
    assert steadied.std(axis=0).sum() < 0.6 * free.std(axis=0).sum()


def test_copies_of_a_subject_add_no_evidence():
    products, subject = products_for(40, 0), np.arange(40)
    copied = blend_weights(np.tile(products, (5, 1, 1)), np.ones(200), np.tile(subject, 5))
    assert_allclose(copied, blend_weights(products, np.ones(40), subject))


def test_identical_models_share_equally():
    products = products_for(30, 0)[:, :1, :1] * np.ones((4, 4))
    assert_allclose(blend_weights(products, np.ones(30), np.arange(30)), 0.25)
