"""Matmuls by torch, which on a CPU go through oneDNN where that beats the BLAS."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pytest_claims.analysis.arrays import Floats

# On AMD with AVX-512, oneDNN is two to three times the BLAS for a model's layers. On Intel it is no
# faster, and half as fast for few rows. With AVX2 it is a third as fast for rows whose width is a
# multiple of 1,024.
_IS_AMD = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
ONEDNN_IS_FASTER = _IS_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """What `functional.linear` gives, by the route that is faster for a model's layers."""
    return (_by_onednn if ONEDNN_IS_FASTER else functional.linear)(x, weight, bias)


def _by_onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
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
        """oneDNN is fast only along rows, so on a CPU this is a copy.

        Zeros lengthen rows that would otherwise all compete for the same sets of the CPU's cache.
        """
        if not self.tensor.is_cpu:
            return self.tensor.T
        return functional.pad(self.tensor.T, (0, 0 if len(self.tensor) % 512 else 16)).contiguous()


class _Transposed:
    __array_ufunc__ = None

    def __init__(self, matrix: Placed) -> None:
        self.matrix = matrix

    def __matmul__(self, other: Floats) -> Floats:
        return (other.T @ self.matrix).T

    def __rmatmul__(self, other: Floats) -> Floats:
        return np.ascontiguousarray((self.matrix @ other.T).T)


def _times(matrix: Tensor, other: Floats) -> Floats:
    """`matrix @ other`. With so few columns, oneDNN is up to three times the BLAS."""
    weight = matrix.new_tensor(np.ascontiguousarray(other.T))
    weight = functional.pad(weight, (0, matrix.shape[1] - len(other)))
    return np.asarray(_by_onednn(matrix, weight).cpu().numpy())
