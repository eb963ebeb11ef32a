import numpy as np
import pytest
import scipy.optimize

from lmdecode.decoding.fitting.minimizing import minimize


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_scipy_on_a_bounded_logistic_fit(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(200, 5)) * [0.1, 1, 1, 3, 30] + random.normal(size=(200, 1))
    right = rows @ random.normal(size=5) + random.logistic(size=200) > 0

    def loss(weights):
        logits = rows @ weights
        value = (np.logaddexp(0, logits) - right * logits).sum() + 0.5 * weights @ weights
        return value, (0.5 + 0.5 * np.tanh(logits / 2) - right) @ rows + weights

    options = {"jac": True, "method": "L-BFGS-B", "bounds": [(-0.3, 0.6)] * 5, "tol": 1e-12}
    expected = scipy.optimize.minimize(loss, np.zeros(5), **options).x
    assert minimize(loss, np.zeros(5), -0.3, 0.6) == pytest.approx(expected, abs=1e-3)


def test_it_leaves_a_ridge_and_stays_on_a_plain():
    assert minimize(lambda x: (np.cos(x[0]), -np.sin(x)), np.array([0.1]), -9, 9) == pytest.approx([np.pi])
    assert minimize(lambda x: (0.0, 0 * x), np.array([2.0, 5.0]), 0, 3).tolist() == [2, 3]
