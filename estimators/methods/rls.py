"""Recursive least squares, with basis functions and correlated noise where the options ask."""

from typing import Any

from ..online.interface import Regressors
from ..options import Rls
from .shared.basis import allocate_basis, allocate_whitened, terms
from .shared.recursive_fit import allocate_fit


def allocate(method: Rls, units: int, regressors: Regressors) -> Any:
    table = terms(method, regressors)
    state = allocate_fit(units, len(table), method.forgetting, method.vagueness, method.window)
    if method.correlation:
        state = allocate_whitened(state, units, len(table), method.correlation)
    return allocate_basis(state, table) if method.degree > 1 else state
