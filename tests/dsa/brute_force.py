"""The search as its definition reads, refitting every candidate."""

from functools import partial

import numpy as np
from scipy.special import softmax


def columns(X, model):
    return np.column_stack([np.ones(len(X)), *(X[:, list(term)].prod(axis=1) for term in model)])


def orthonormal(X, w, model):
    """A basis of the weighted model, or None if it is rank deficient by lm's rule."""
    matrix = columns(X, model) * np.sqrt(w)[:, None]
    Q, R = np.linalg.qr(matrix)
    if len(R) <= len(model) or (abs(np.diag(R)) <= 1e-7 * np.linalg.norm(matrix, axis=0)).any():
        return None
    return Q


def least_squares(X, y, w):
    def loss(model):
        Q, z = orthonormal(X, w, model), (y - np.average(y, weights=w)) * np.sqrt(w)
        return np.inf if Q is None else np.sum((z - Q @ (Q.T @ z)) ** 2)

    return loss


def maximum_likelihood(X, labels, w):
    Y = np.eye(labels.max() + 1)[labels]

    def loss(model):
        if orthonormal(X, w, model) is None:
            return np.inf
        D = columns(X, model)
        beta = np.zeros((Y.shape[1] - 1, D.shape[1]))
        for _ in range(9):
            P = softmax(np.column_stack([np.zeros(len(D)), D @ beta.T]), axis=1)
            p = P[:, 1:]
            variance = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
            hessian = np.einsum(
                "icd,iab->cadb", variance, w[:, None, None] * D[:, :, None] * D[:, None]
            )
            gradient = (w[:, None] * (Y - P)[:, 1:]).T @ D
            step = np.linalg.solve(hessian.reshape(beta.size, -1), gradient.ravel())
            beta += step.reshape(beta.shape)
        return w @ (Y - P)[:, 1] ** 2 if Y.shape[1] == 2 else -w @ np.log((P * Y).sum(axis=1))

    return loss


def neighbours(term, n_columns, order, degree):
    found = []
    for j in range(n_columns):
        if len({*term, j}) <= order:
            found.append((*term, j))
        else:
            found += [(*(c for c in term if c != gone), j) for gone in set(term)]
    found += [term[:i] + term[i + 1 :] for i in range(len(term))]
    return {tuple(sorted(t)) for t in found if 0 < len(t) <= degree and len(set(t)) <= order}


def search(loss, n_columns, maxsize, order, degree, forced=(), deletion=True, substitution=True):
    """Give the (loss, terms) of each size of polynomial, forced terms not counted."""
    near = partial(neighbours, n_columns=n_columns, order=order, degree=degree)
    return walk(loss, near, maxsize, forced, deletion, substitution)


def walk(loss, near, maxsize, forced=(), deletion=True, substitution=True):
    def best_of(models):
        scored = ((loss([*forced, *model]), model) for model in models)
        return min(scored, default=(np.inf, None), key=lambda pair: pair[0])

    def new_neighbours(term):
        return near(term) - {*model, *forced}

    current, model = best_of([[]])
    best, tolerance = {0: (current, model)}, 1e-10 * current
    while True:
        k = len(model)
        rest = [model[:i] + model[i + 1 :] for i in range(k)]
        move = best_of(rest if deletion and k > 1 else [])
        if k < 2 or not move[0] < best[k - 1][0] - tolerance:
            swaps = ([*rest[i], t] for i in range(k) for t in new_neighbours(model[i]))
            move = best_of(swaps if substitution else [])
            if not move[0] < current - tolerance:
                additions = set().union(*map(new_neighbours, [(), *forced, *model]))
                move = best_of([*model, t] for t in additions if k < maxsize)
                if move[0] == np.inf:
                    return [best[size] for size in sorted(best)]
        current, model = move
        if current < best.get(len(model), (np.inf,))[0] - tolerance:
            best[len(model)] = move
