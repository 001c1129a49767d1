"""Where matmuls with a large matrix run: in NumPy, or on one of torch's devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol

import numpy as np

from pytest_claims.analysis.arrays import Floats

FEWEST_ENTRIES = 2**22  # below which NumPy is as fast as torch

_TILE = 128
_DEVICE = ContextVar("device", default="cpu")


class Operand(Protocol):
    """A matrix that supports `@` with a NumPy array on either side."""

    def __matmul__(self, other: Floats, /) -> Floats: ...

    def __rmatmul__(self, other: Floats, /) -> Floats: ...


class Matrix(Operand, Protocol):
    """What the solvers may use of a matrix that can be on any device: `@`, `.T` and `.shape`."""

    @property
    def T(self) -> Operand: ...

    @property
    def shape(self) -> tuple[int, ...]: ...


@contextmanager
def matmuls_on(device: str) -> Iterator[None]:
    """Within the block, run the solvers' large matmuls on this torch device."""
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)


def placed(matrix: Floats) -> Matrix:
    """Move a large matrix to the current torch device. A small one stays a NumPy array."""
    if matrix.size < FEWEST_ENTRIES:
        return matrix
    import torch

    from pytest_claims.analysis.solvers.matmul import Placed

    return Placed(torch.from_numpy(matrix).to(_DEVICE.get()))


def transposed(matrix: Floats) -> Floats:
    """Copy the transpose to a C-contiguous float32 array, in tiles that fit the CPU's cache."""
    result = np.empty(matrix.shape[::-1], dtype=np.float32)
    for start in range(0, len(matrix), _TILE):
        result[:, start : start + _TILE] = matrix[start : start + _TILE].T
    return result


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, since its idle threads spin on the cores that torch needs."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
