"""Where the products with a large matrix are taken: by NumPy, or on one of torch's devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np

from pytest_claims.analysis.arrays import Floats

FEWEST_ENTRIES = 2**22  # below which the journey there costs more than the product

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
    if _DEVICE.get() == "cpu" or matrix.size < FEWEST_ENTRIES:
        return matrix
    import torch

    return cast(Floats, _Placed(torch.from_numpy(matrix).to(_DEVICE.get())))


class _Placed:
    __array_ufunc__ = None  # so that NumPy leaves `array @ self` to this class

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.shape = tensor, tuple(tensor.shape)

    @property
    def T(self) -> "_Placed":
        return _Placed(self.tensor.T)

    def __matmul__(self, other: Floats) -> Floats:
        return np.asarray((self.tensor @ self.tensor.new_tensor(other)).cpu().numpy())

    def __rmatmul__(self, other: Floats) -> Floats:
        return np.asarray((self.tensor.new_tensor(other) @ self.tensor).cpu().numpy())
