"""Stochastic and mini-batch steps over a block of rows, without a Python loop over the rows."""

import numpy as np
from scipy.linalg.blas import dgemv, dtrsv

from snakefit.arrays import Floats

CHUNK = 40
"""Batches smaller than this are taken about this many rows at a time."""


def shrink(theta: Floats, by: Floats) -> Floats:
    return theta - np.minimum(np.maximum(theta, -by), by)


def sweep(theta: Floats, block: Floats, rate: float, batch_size: int, l1: Floats, l2: Floats) -> Floats:
    """θ after a step on each whole batch of the rows [x y] in turn. The L1 part acts once per batch or chunk."""
    size = batch_size * max(CHUNK // batch_size, 1)
    whole = len(block) - len(block) % size
    for rows in (block[:whole], block[whole:]):
        if len(rows):
            theta = _chunks(theta, rows.reshape(-1, min(size, len(rows)), block.shape[1]), rate, batch_size, l1, l2)
    return theta


def _chunks(theta: Floats, chunks: Floats, rate: float, batch: int, l1: Floats, l2: Floats) -> Floats:
    """Within a chunk, each row's error is linear in the errors of earlier batches: one triangular system."""
    steps = chunks.shape[1] // batch
    step_of_row = np.arange(chunks.shape[1]) // batch
    gain = 2 * rate / batch
    # With −1 appended to θ, a row [x y] times θ is minus its error.
    state, decay, threshold = np.empty((3, len(theta) + 1))
    state[:-1], decay[:-1], threshold[:-1] = theta, 1 - 2 * rate * l2, steps * rate * l1
    state[-1], decay[-1], threshold[-1] = -1.0, 1.0, 0.0
    before = after = earlier = chunks
    if ridge := bool(l2.any()):
        safe = np.where(np.abs(decay) < 1e-6, 1e-6, decay)
        before = chunks * decay ** step_of_row[:, None]
        after = chunks * decay ** (steps - 1 - step_of_row[:, None])
        earlier = chunks * safe ** (-1.0 - step_of_row[:, None])
    couplings: list[Floats | None] | Floats = [None] * len(chunks)
    if steps > 1:
        couplings = before[:, :, :-1] @ (gain * earlier[:, :, :-1]).transpose(0, 2, 1)
        if batch > 1:
            couplings *= step_of_row[:, None] > step_of_row
    sparse, total_decay = bool(l1.any()), decay**steps
    # BLAS reads a row-major matrix as its transpose. Arguments are positional, as keywords double the cost of a call.
    for first, last, coupling in zip(before.transpose(0, 2, 1), after.transpose(0, 2, 1), couplings, strict=True):
        errors = dgemv(-1.0, first, state, 0.0, None, 0, 1, 0, 1, 1)
        if coupling is not None:
            errors = dtrsv(coupling.T, errors, 1, 0, 0, 1, 1, 1)
        if ridge:
            state *= total_decay
        state = dgemv(gain, last, errors, 1.0, state, 0, 1, 0, 1, 0, 1)
        state[-1] = -1.0
        if sparse:
            state = shrink(state, threshold)
    return state[:-1]
