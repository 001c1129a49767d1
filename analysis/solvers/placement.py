"""Where the products with a large matrix are taken: on which of torch's devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, cast

from pytest_claims.analysis.arrays import Floats

FEWEST_ENTRIES = 2**22  # below which NumPy is as quick

_DEVICE = ContextVar("device", default="cpu")


@contextmanager
def products_on(device: str) -> Iterator[None]:
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)


def placed(matrix: Floats) -> Floats:
    """Good for `@` with NumPy arrays on either side, `.T` and `.shape`, and for nothing else."""
    if matrix.size < FEWEST_ENTRIES:
        return matrix
    import torch

    from pytest_claims.analysis.solvers.matmul import Placed

    return cast(Floats, Placed(torch.from_numpy(matrix).to(_DEVICE.get())))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Between two products, idle BLAS threads would spin on the cores that the next one needs."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
