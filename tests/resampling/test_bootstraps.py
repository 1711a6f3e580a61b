import numpy as np
import pytest

import survbag as sb
from survbag.datasets import simulate_survival
from survbag.inputs.labelled import read_survival
from survbag.resampling.bootstraps import Batch, Proper, make_bootstrap

FORMULA, N = "Surv(time, status) ~ .", 12
DATA = simulate_survival(N, random_state=0).data
SAMPLE = read_survival(FORMULA, DATA)


def bootstrap_of(
    kind, sample, prior=None, prior_weight="auto", resample_size=None, exact_prior=False
):
    return make_bootstrap(
        kind, sample, Proper.read(sample.design, prior, prior_weight, resample_size, exact_prior)
    )


def draw(kind, sample=SAMPLE, count=20_000, **options):
    return bootstrap_of(kind, sample, **options).draw(Batch(np.random.SeedSequence(0), count))


@pytest.mark.parametrize(("kind", "variance"), [("efron", 1 - 1 / N), ("rubin", (N - 1) / (N + 1))])
def test_weights_have_the_multinomial_and_dirichlet_moments(kind, variance):
    weights = draw(kind).weights
    assert np.allclose(weights.sum(axis=1), N)
    assert np.allclose(weights.mean(axis=0), 1, atol=0.03)
    assert weights.var() == pytest.approx(variance, rel=0.015)
    assert (weights % 1 == 0).all() == (kind == "efron")


@pytest.mark.parametrize(("w", "m"), [(0.0, N), (0.25, N), (0.5, 5), (0.75, 60)])
def test_proper_weights_have_the_moments_of_the_mixture(w, m):
    resamples = draw("proper", prior_weight=w, resample_size=m)
    synthetic = np.array([r.synthetic.weights.sum() if r.synthetic else 0 for r in resamples])
    assert np.allclose(resamples.weights.sum(axis=1) + synthetic, N)
    # A set that each draw hits with chance p gets a share of variance p (1 - p) times the
    # expected sum of the squared Dirichlet weights.
    total = N / (1 - w)
    squares = (total / m + 1) / (total + 1)
    for shares, p in [(resamples.weights / N, (1 - w) / N), (synthetic / N, w)]:
        assert shares.mean() == pytest.approx(p, rel=0.02)
        assert shares.var() == pytest.approx(p * (1 - p) * squares, rel=0.04)


@pytest.mark.parametrize("kind", ["efron", "rubin", "proper", None])
def test_subjects_are_drawn_whole_and_keep_their_weights(kind):
    weight = np.r_[0, 0, np.arange(1.0, N - 1)]
    sample = read_survival(FORMULA, DATA, weight, groups=np.arange(N) // 2)
    resamples = draw(kind, sample, prior_weight=0.5)
    factors = resamples.weights[:, 2:] / weight[2:]
    assert not resamples.weights[:, :2].any()
    assert np.allclose(factors[:, ::2], factors[:, 1::2])
    extra = resamples.synthetic.weights.sum() if resamples.synthetic else 0
    assert (resamples.weights.sum() + extra) / len(resamples) == pytest.approx(
        55**2 / 385, rel=0.01
    )


def test_batches_are_repeatable_distinct_and_complete():
    bootstrap, seed = bootstrap_of("rubin", SAMPLE), np.random.SeedSequence(1)
    first, second = (
        np.vstack([bootstrap.draw(batch).weights for batch in bootstrap.batches(1000, seed)])
        for _ in range(2)
    )
    assert (first == second).all()
    assert len(np.unique(first, axis=0)) == 1000
    assert [batch.count for batch in bootstrap_of(None, SAMPLE).batches(9, seed)] == [1]


def test_the_automatic_weight_fades_and_is_wary_of_outside_priors():
    large = read_survival(FORMULA, simulate_survival(9000, censored=0, random_state=0).data)
    assert bootstrap_of("proper", SAMPLE).prior_weight == 0.8
    assert bootstrap_of("proper", large).prior_weight == pytest.approx(0.1)
    assert bootstrap_of("proper", SAMPLE, prior=sb.Prior(coef={"x1": 1})).prior_weight == 0.25


def test_an_exact_prior_is_not_drawn_unless_it_has_its_own_columns():
    exact = draw("proper", count=50, prior_weight=0.5, exact_prior=True)
    assert exact.synthetic is None
    assert np.array_equal(exact.weights, draw("proper", count=50, prior_weight=0).weights)
    uniform = sb.Prior(columns="uniform")
    assert draw("proper", count=50, prior=uniform, exact_prior=True).synthetic is not None


@pytest.mark.parametrize(
    ("make", "bootstrap"),
    [
        *((sb.BaggedSurvivalTrees, kind) for kind in ("efron", "rubin", None)),
        *((sb.SurvivalDSA, kind) for kind in ("efron", ["rubin", None])),
    ],
)
def test_a_setting_of_the_prior_is_refused_where_it_would_be_ignored(make, bootstrap):
    data = sb.datasets.simulate_survival(40, random_state=0).data
    settings = [("prior", sb.Prior()), ("prior", "nonsense"), ("prior_weight", 0.9)]
    settings += [("prior_weight", "cv"), ("resample_size", 10), ("exact_prior", False)]
    for name, value in settings:
        if name in make().get_params():
            with pytest.raises(ValueError, match=f"^{name} would be ignored.*bootstrap='proper'"):
                make(bootstrap=bootstrap, **{name: value}).fit("Surv(time, status) ~ .", data)


@pytest.mark.parametrize(
    "model",
    [
        sb.BaggedSurvivalTrees.ballante2023(bootstrap="efron"),
        sb.SurvivalDSA(1, bootstrap=["efron", "proper"], prior_weight=0.5, n_estimators=2),
    ],
)
def test_a_preset_or_a_list_of_bootstraps_has_a_prior_only_where_it_is_used(model):
    data = sb.datasets.simulate_survival(40, random_state=0).data
    assert np.isfinite(model.fit("Surv(time, status) ~ .", data).predict(data)).all()
