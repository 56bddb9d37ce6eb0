"""Makes the pool that suits a method."""

from .online.interface import Shape
from .online.pool import Pool
from .options import Classical, Method


def make_pool(method: Method, shape: Shape, size: int) -> Pool:
    """Only the kind that is asked for is imported, since each loads its own kernels."""
    method.check(shape.inputs)
    if isinstance(method, Classical):
        from .classical.classical_pool import ClassicalPool

        return ClassicalPool(method, shape, size)
    from .auto.auto_pool import AutoPool

    return AutoPool(method, shape, size)
