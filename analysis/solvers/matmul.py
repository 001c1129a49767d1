"""Matmuls by torch. On a CPU they go through oneDNN, which is 2–3 times its BLAS on AMD."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pytest_claims.analysis.arrays import Floats


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A 1×1 convolution is torch's public route to oneDNN."""
    if not x.is_cpu:
        return functional.linear(x, weight, bias)
    image = x.reshape(1, -1, 1, x.shape[-1]).permute(0, 3, 1, 2)
    kernel = weight[:, None, None, :].permute(0, 3, 1, 2)
    # On one thread torch uses oneDNN only for a dilated kernel. A 1×1 kernel is the same dilated.
    dilation = 2 if torch.get_num_threads() == 1 else 1
    product = functional.conv2d(image, kernel, bias, dilation=dilation).permute(0, 2, 3, 1)
    return product.reshape(*x.shape[:-1], -1)


class Placed:
    """A matrix on a device, for `@` with NumPy arrays on either side. `.T` is such a matrix too."""

    __array_ufunc__ = None  # so that NumPy leaves `array @ self` to this class

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.shape = tensor, tuple(tensor.shape)

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def __matmul__(self, other: Floats) -> Floats:
        return _times(self.tensor, other)

    def __rmatmul__(self, other: Floats) -> Floats:
        return np.ascontiguousarray(_times(self._transposed, other.T).T)

    @cached_property
    def _transposed(self) -> Tensor:
        """oneDNN is fast only along rows, so on a CPU this is a copy."""
        return self.tensor.T.contiguous() if self.tensor.is_cpu else self.tensor.T


class _Transposed:
    __array_ufunc__ = None

    def __init__(self, matrix: Placed) -> None:
        self.matrix = matrix

    def __matmul__(self, other: Floats) -> Floats:
        return (other.T @ self.matrix).T

    def __rmatmul__(self, other: Floats) -> Floats:
        return np.ascontiguousarray((self.matrix @ other.T).T)


def _times(matrix: Tensor, other: Floats) -> Floats:
    return np.asarray(
        linear(matrix, matrix.new_tensor(np.ascontiguousarray(other.T))).cpu().numpy()
    )
