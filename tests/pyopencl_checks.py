"""Compares pyopencl's arrays, reductions and scans with numpy. `scripts/conformance` runs each check by name."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl import clmath
from pyopencl.algorithm import RadixSort, copy_if
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import ExclusiveScanKernel, InclusiveScanKernel

SIZES = (1, 1000, 100_003)
RANDOM = np.random.default_rng(1)


def check_arrays(queue: cl.CommandQueue) -> None:
    for dtype in (np.float32, np.float64):
        for size in SIZES:
            a, b = RANDOM.uniform(0.5, 2, (2, size)).astype(dtype)
            x, y = cla.to_device(queue, a), cla.to_device(queue, b)
            np.testing.assert_allclose((2 * x + x * y / (y + 1)).get(), 2 * a + a * b / (b + 1), rtol=1e-6)
            np.testing.assert_allclose(clmath.exp(x).get(), np.exp(a), rtol=1e-6)
            np.testing.assert_array_equal(x[size // 2 :].copy().get(), a[size // 2 :])
    np.testing.assert_array_equal(cla.arange(queue, 5, 500, 7, dtype=np.int64).get(), np.arange(5, 500, 7))
    np.testing.assert_array_equal(cla.zeros(queue, 77, np.int16).get(), np.zeros(77))


def check_reductions(queue: cl.CommandQueue) -> None:
    odd = ReductionKernel(queue.context, np.int64, "0", "a + b", "x[i] & 1", "const int *x")
    for size in SIZES:
        a, n = RANDOM.uniform(0, 1, size), RANDOM.integers(-1000, 1000, size, np.int32)
        x, m = cla.to_device(queue, a), cla.to_device(queue, n)
        np.testing.assert_allclose([cla.sum(x).get(), cla.dot(x, x).get()], [a.sum(), a @ a], rtol=1e-12)
        np.testing.assert_array_equal([cla.min(m).get(), cla.max(m).get()], [n.min(), n.max()])
        np.testing.assert_array_equal(odd(m).get(), (n & 1).sum())


def check_scans(queue: cl.CommandQueue) -> None:
    inclusive = InclusiveScanKernel(queue.context, np.int32, "a + b", "0")
    exclusive = ExclusiveScanKernel(queue.context, np.int64, "a + b", "0")
    for size in SIZES:
        n = RANDOM.integers(-1000, 1000, size, np.int32)
        np.testing.assert_array_equal(inclusive(cla.to_device(queue, n)).get(), np.cumsum(n))
        np.testing.assert_array_equal(exclusive(cla.to_device(queue, n.astype(np.int64))).get(), np.cumsum(n) - n)
        kept, count, _ = copy_if(cla.to_device(queue, n), "ary[i] > 300")
        np.testing.assert_array_equal(kept.get()[: int(count.get())], n[n > 300])


def check_sorting(queue: cl.CommandQueue) -> None:
    sort = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    keys = RANDOM.integers(0, 1 << 16, SIZES[-1], np.int32)
    (in_order,), _ = sort(cla.to_device(queue, keys), key_bits=16)
    np.testing.assert_array_equal(in_order.get(), np.sort(keys))


if __name__ == "__main__":
    globals()[f"check_{sys.argv[1]}"](cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices())))
    print("matches numpy")
