"""Binomial and multinomial models for the search.

Least squares on the working response of the current fit gives every move's score statistic.
Only the moves that it shortlists are fitted by maximum likelihood.
"""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, kernel
from survbag.dsa.search import terms
from survbag.dsa.search.candidates import Candidates, forget, update
from survbag.dsa.search.moves import Shortlist, admit, new_shortlist, offer, score_moves
from survbag.dsa.search.qr import (
    QR,
    add_scaled,
    append,
    back_substitute,
    dot,
    new_qr,
    restart,
    solve_positive,
)

# A penalty on the squared logits, too small to matter unless the classes separate.
RIDGE = 1e-8
LEAST_VARIANCE = 1e-4
MOST_ITERATIONS = 60


class Likelihood(NamedTuple):
    """The current fit and a trial fit. Logits compare each later class with the first."""

    y: np.ndarray  # (n_classes, n_rows) proportions
    current: QR  # the current terms, under the rows' own weights
    logits: np.ndarray  # (n_classes, n_rows) of the current fit
    chances: np.ndarray  # (n_classes, n_rows) of the current fit
    trial: QR
    trial_logits: np.ndarray
    trial_chances: np.ndarray
    beta: np.ndarray  # ((n_classes - 1) * capacity,) in the trial's orthonormal coordinates
    step: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    rows: np.ndarray  # (2, n_rows) scratch
    scored: Shortlist  # the best moves for one class
    pooled: Shortlist  # and for any class
    linearised: np.ndarray  # (1,) the class whose working response the search holds, or -1


@kernel
def new_likelihood(qr: QR, y: np.ndarray, n_refits: int) -> Likelihood:
    """Allocate the fits for a search that has yet to reweight `qr`."""
    (capacity, width), root = qr.terms.shape, qr.root.copy()
    n_parameters = (len(y) - 1) * capacity
    return Likelihood(
        y,
        new_qr(qr.X, root, capacity, width),
        np.zeros(y.shape),
        np.zeros(y.shape),
        new_qr(qr.X, root, capacity, width),
        np.zeros(y.shape),
        np.zeros(y.shape),
        np.empty(n_parameters),
        np.empty(n_parameters),
        np.empty(n_parameters),
        np.empty((n_parameters, n_parameters)),
        np.zeros((2, len(root))),
        new_shortlist(qr, n_refits),
        new_shortlist(qr, n_refits * len(y)),
        np.zeros(1, np.int64),
    )


@inner_kernel
def refit_moves(
    kind: int,
    model: Likelihood,
    qr: QR,
    table: Candidates,
    n_fixed: int,
    tolerance: float,
    best: Shortlist,
) -> None:
    """Find the move of one kind with the lowest loss among those with the best scores."""
    scored, pooled, n_classes = model.scored, model.pooled, len(model.y)
    pooled.filled[0] = best.filled[0] = 0
    for c in range(1 if n_classes == 2 else 0, n_classes):
        if not _linearise(model, c, qr, table):
            continue
        score_moves(kind, qr, table, n_fixed, np.inf, tolerance, scored)
        for i in range(scored.filled[0]):
            offer(pooled, scored.loss[i], scored.dropped[i], scored.added[i], tolerance)
    for i in range(pooled.filled[0]):
        loss = fit(model, model.current, pooled.dropped[i], pooled.added[i])
        offer(best, loss, pooled.dropped[i], pooled.added[i], tolerance)


@inner_kernel
def _linearise(model: Likelihood, c: int, qr: QR, table: Candidates) -> bool:
    """Give the search the weights and working response of class `c` against the rest."""
    if model.linearised[0] != c:
        response, n_classes = model.rows[0], len(model.y)
        for i in range(len(response)):
            chance, others = model.chances[c, i], -model.logits[c, i]
            for d in range(n_classes):
                others += model.logits[d, i]
            variance = max(chance * (1 - chance), LEAST_VARIANCE)
            qr.root[i] = model.current.root[i] * np.sqrt(variance)
            response[i] = model.logits[c, i] - others / (n_classes - 1)
            response[i] += (model.y[c, i] - chance) / variance
        restart(qr, response)
        forget(table)
        for position in range(model.current.size[0]):
            admit(qr, table, model.current.terms[position])
        update(table, qr)
        model.linearised[0] = c
    return qr.size[0] == model.current.size[0]


@inner_kernel
def accept(model: Likelihood, coef: np.ndarray) -> None:
    """Make the last trial the current fit, and write its coefficients, a row for each logit."""
    k = model.current.size[0] = model.trial.size[0]
    for position in range(k):
        terms.copy(model.trial.terms[position], model.current.terms[position])
    for c in range(len(model.y)):
        for i in range(len(model.y[c])):
            model.logits[c, i] = model.trial_logits[c, i]
            model.chances[c, i] = model.trial_chances[c, i]
    for c in range(len(coef)):
        back_substitute(model.trial.R, model.beta[c * k : (c + 1) * k], coef[c])
    model.linearised[0] = -1


@inner_kernel
def fit(model: Likelihood, source: QR, dropped: int, added: np.ndarray) -> float:
    """Fit the terms of `source` after a move, by Newton's method from the current logits.

    Give the squared error of the probabilities for two classes, and otherwise minus the
    log-likelihood: the losses by which the R package DSA ranks models.
    """
    trial, scaled = model.trial, model.rows[0]
    restart(trial, model.logits[0])
    for position in range(source.size[0]):
        if (position == 0 or position != dropped) and not append(trial, source.terms[position]):
            return np.inf
    if terms.degree(added) and not append(trial, added):
        return np.inf
    k, n_logits = trial.size[0], len(model.y) - 1
    beta, step = model.beta[: n_logits * k], model.step[: n_logits * k]
    for c in range(n_logits):
        for i in range(len(scaled)):
            scaled[i] = trial.root[i] * model.logits[c + 1, i]
        for a in range(k):
            beta[c * k + a] = dot(trial.Q[a], scaled)
    objective = _evaluate(model, beta)
    # Near separation the current logits are huge, and a poor start for another model.
    if objective > dot(trial.root, trial.root) * np.log(len(model.y)):
        add_scaled(-1.0, beta, beta)
        objective = _evaluate(model, beta)
    for _ in range(MOST_ITERATIONS):
        expected_gain, share, previous = _newton_step(model, beta, step), 1.0, objective
        add_scaled(share, step, beta)
        objective = _evaluate(model, beta)
        # Convergence is quadratic, so the error after so small a step is negligible.
        if expected_gain < 1e-7 * previous:
            break
        while not objective <= previous and share > 1e-12:
            share /= 2
            add_scaled(-share, step, beta)
            objective = _evaluate(model, beta)
    if n_logits > 1:
        return objective - RIDGE / 2 * dot(beta, beta)
    for i in range(len(scaled)):
        scaled[i] = trial.root[i] * (model.y[1, i] - model.trial_chances[1, i])
    return dot(scaled, scaled)


@inner_kernel
def _evaluate(model: Likelihood, beta: np.ndarray) -> float:
    """Set the trial's logits and probabilities; give minus the penalised log-likelihood."""
    trial, logits, chances = model.trial, model.trial_logits, model.trial_chances
    k, n_classes, root = trial.size[0], len(model.y), trial.root
    for c in range(1, n_classes):
        row = logits[c]
        for i in range(len(row)):
            row[i] = 0.0
        for a in range(k):
            add_scaled(beta[(c - 1) * k + a], trial.Q[a], row)
        for i in range(len(row)):
            row[i] /= root[i]
    total = RIDGE / 2 * dot(beta, beta)
    for i in range(len(root)):
        top = normaliser = observed = 0.0
        for c in range(1, n_classes):
            top = max(top, logits[c, i])
            observed += model.y[c, i] * logits[c, i]
        for c in range(n_classes):
            chances[c, i] = 1.0 if logits[c, i] == top else np.exp(logits[c, i] - top)
            normaliser += chances[c, i]
        for c in range(n_classes):
            chances[c, i] /= normaliser
        total += root[i] * root[i] * (top + np.log(normaliser) - observed)
    return total


@inner_kernel
def _newton_step(model: Likelihood, beta: np.ndarray, step: np.ndarray) -> float:
    """Write the step from `beta`; give the fall in the objective that it promises."""
    Q, k, chances = model.trial.Q, model.trial.size[0], model.trial_chances
    first, second, gradient = model.rows[0], model.rows[1], model.gradient[: len(beta)]
    for c in range(len(model.y) - 1):
        observed, chance = model.y[c + 1], chances[c + 1]
        for i in range(len(first)):
            first[i] = model.trial.root[i] * (observed[i] - chance[i])
        for a in range(k):
            step[c * k + a] = gradient[c * k + a] = dot(Q[a], first) - RIDGE * beta[c * k + a]
        for d in range(c, len(model.y) - 1):
            other, own = chances[d + 1], 1.0 if c == d else 0.0
            for a in range(k):
                vector = Q[a]
                for i in range(len(second)):
                    second[i] = chance[i] * (own - other[i]) * vector[i]
                for b in range(a, k):
                    curvature = dot(second, Q[b]) + (RIDGE * own if a == b else 0.0)
                    model.hessian[c * k + a, d * k + b] = curvature
                    model.hessian[c * k + b, d * k + a] = curvature
    solve_positive(model.hessian, step)
    return dot(gradient, step) / 2
