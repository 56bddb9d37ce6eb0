"""The registry: each estimator's name and options. Imports no numba.

An estimator lives in the module that has its name.
"""

from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, ClassVar, get_args

import msgspec
from msgspec import Meta


class Method(msgspec.Struct, tag_field="name", forbid_unknown_fields=True, frozen=True):
    learns_late: ClassVar[bool] = False  # From a measurement whose row has gone.
    sizing: ClassVar[tuple[str, ...]] = ()  # The options that its state's size depends on.

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def module(self) -> ModuleType:
        return import_module(f".{self.name}", __package__)


class Auto(Method, tag="auto", frozen=True):
    """Chooses its own structure, and judges its own model."""

    learns_late: ClassVar[bool] = True


class LaggedMethod(Method, frozen=True):
    """A regression of the output's change on the last `lags` outputs and inputs."""

    sizing = ("lags",)
    lags: Annotated[int, Meta(ge=1, le=50)] = 4


class Rls(LaggedMethod, tag="rls", frozen=True):
    forgetting: Annotated[float, Meta(ge=0.9, le=1)] = 0.999


class Gradient(LaggedMethod, tag="gradient", frozen=True):
    step: Annotated[float, Meta(gt=0, lt=2)] = 0.1


class RobbinsMonro(LaggedMethod, tag="robbins_monro", frozen=True):
    gain: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    delay: Annotated[float, Meta(ge=0, le=1e6)] = 10.0
    power: Annotated[float, Meta(gt=0.5, le=1)] = 0.6


class Kernel(LaggedMethod, tag="kernel", frozen=True):
    sizing = ("lags", "window")
    window: Annotated[int, Meta(ge=10, le=20_000)] = 1000


AnyMethod = Auto | Rls | Gradient | RobbinsMonro | Kernel
ESTIMATORS: dict[str, type[AnyMethod]] = {
    kind.__struct_config__.tag: kind for kind in get_args(AnyMethod)
}
DEFAULT = "auto"


def method_named(name: str, **options: Any) -> AnyMethod:
    """Raises ValueError for an unknown name or option, or an option out of its range."""
    if name not in ESTIMATORS:
        raise ValueError(f"unknown estimator {name!r}: choose from {', '.join(ESTIMATORS)}")
    plain = {key: getattr(value, "item", lambda v=value: v)() for key, value in options.items()}
    return msgspec.convert(plain, ESTIMATORS[name])
