"""Streaming estimators: numpy in, numpy out.

`Estimator` learns a plant's dynamics from its inputs and outputs. `Regression` offers the same
methods on regressors of your own, and `Network` a neural network with several outputs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .options import ESTIMATORS

if TYPE_CHECKING:
    from .estimator import Estimator
    from .network import Network
    from .regression import Regression

__all__ = ["ESTIMATORS", "Estimator", "Network", "Regression"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that checking a configuration does not import numba.
    if name in __all__:
        return getattr(import_module(f".{name.lower()}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
