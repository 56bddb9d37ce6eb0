"""The registry: each estimator's name and options. Imports no numba.

A classical method lives in the module of `methods` that has its name.
"""

import math
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, ClassVar, Literal, get_args

import msgspec
from msgspec import Meta

MOST_WEIGHTS = 512  # Of a method whose work grows with their square.
UNLIMITED = (-1e30, 1e30)

Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Size = Annotated[float, Meta(ge=0, le=1e30)]
Order = Annotated[int, Meta(ge=0, le=50)]
Lags = Annotated[int, Meta(ge=1, le=50)]
Forgetting = Annotated[float, Meta(ge=0.9, le=1)]
Window = Annotated[int, Meta(ge=10, le=20_000)]
Evidence = Annotated[int, Meta(ge=512, le=8192)]
KernelShape = Literal["parabolic", "rectangular", "triangular", "cubic", "sobolev", "gaussian"]


class Method(msgspec.Struct, tag_field="name", forbid_unknown_fields=True, frozen=True):
    learns_late: ClassVar[bool] = False  # From a measurement whose row has gone.
    tunable: ClassVar[tuple[str, ...]] = ()  # Options that may change under what was learnt.

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def label(self) -> str:
        """Its name, with the options that differ from the defaults."""
        changed = ", ".join(f"{key}: {value}" for key, value in self._changed().items())
        return f"{self.name} ({changed})" if changed else self.name

    @property
    def spelt_out(self) -> str:
        """Its name and every option as JSON, which means the same whatever the defaults become."""
        return msgspec.json.encode(self).decode()

    @property
    def structure(self) -> tuple[object, ...]:
        """What its state rests on."""
        fixed = (getattr(self, key) for key in self.__struct_fields__ if key not in self.tunable)
        return self.name, *fixed

    def check(self, inputs: int) -> None:
        """Raises ValueError if it does not suit a model with this many inputs."""

    def _changed(self) -> dict[str, Any]:
        pairs = ((field, getattr(self, field.name)) for field in msgspec.structs.fields(self))
        return {field.name: value for field, value in pairs if value != field.default}


class Auto(Method, tag="auto", frozen=True):
    """Chooses its own structure."""

    learns_late: ClassVar[bool] = True


class Classical(Method, frozen=True):
    delay: Annotated[int, Meta(ge=0, le=1000)] = 0
    detrend: Annotated[float, Meta(ge=2, le=1e9)] | None = None
    filter: Annotated[float, Meta(ge=0.01, le=1)] = 1.0
    evidence: Evidence = 4096

    @property
    def module(self) -> ModuleType:
        return import_module(f".methods.{self.name}", __package__)

    @property
    def depth(self) -> int:
        """How many rows of the past it reads."""
        raise NotImplementedError

    def weights_for(self, inputs: int) -> int:
        raise NotImplementedError

    def check(self, inputs: int) -> None:
        if (count := self.weights_for(inputs)) > MOST_WEIGHTS + 1:
            raise ValueError(
                f"{self.name} would have {count - 1:,} weights for {inputs} input(s), and may have "
                f"{MOST_WEIGHTS} at most. Give it fewer lags, or fewer terms."
            )


class DifferenceEquation(Classical, frozen=True):
    lags: Lags = 4
    output_lags: Order | None = None

    @property
    def own_lags(self) -> int:
        return self.lags if self.output_lags is None else self.output_lags

    @property
    def depth(self) -> int:
        return max(self.own_lags, self.delay + self.lags)

    def weights_for(self, inputs: int) -> int:
        return 1 + self.own_lags + self.lags * inputs


class LaggedMethod(DifferenceEquation, frozen=True):
    """A regression on the last outputs and inputs."""

    output_limits: tuple[Number, Number] = UNLIMITED
    inverse: bool = False
    wanted: Number | None = None

    def __post_init__(self) -> None:
        if self.wanted is not None and not self.inverse:
            raise ValueError("`wanted` needs `inverse: true`")
        if self.inverse and (self.delay or self.detrend or self.filter < 1):
            raise ValueError("`inverse` does not go with `delay`, `detrend` or `filter`")
        if not self.output_limits[0] < self.output_limits[1]:
            raise ValueError("`output_limits` must be the lowest output, then a higher one")
        if self.output_limits != UNLIMITED and (self.detrend or self.filter < 1):
            # The model behind them never sees the raw output.
            raise ValueError("`output_limits` does not go with `detrend` or `filter`")


class Rls(LaggedMethod, tag="rls", frozen=True):
    tunable = ("forgetting", "output_limits", "wanted")
    evidence: Evidence = 768
    forgetting: Forgetting = 0.999
    window: Window | None = None
    vagueness: Annotated[float, Meta(ge=1e-3, le=1e12)] = 1000.0
    degree: Annotated[int, Meta(ge=1, le=5)] = 1
    basis: Literal["inputs", "products"] = "inputs"
    correlation: Annotated[float, Meta(gt=-1, lt=1)] = 0.0

    def weights_for(self, inputs: int) -> int:
        linear = super().weights_for(inputs)
        if self.basis == "products":
            return math.comb(linear - 1 + self.degree, self.degree)
        return linear + (self.degree - 1) * self.lags * inputs


class Correcting(LaggedMethod, frozen=True):
    """Gradient correction."""

    evidence: Evidence = 768
    scaled: bool = True
    weights: tuple[Annotated[float, Meta(gt=0, le=1e30)], ...] = ()
    spacing: Annotated[int, Meta(ge=1, le=1000)] = 1
    noise: tuple[Size, ...] = ()
    noise_coupling: tuple[tuple[Number, ...], ...] = ()
    noise_correlation: tuple[Number, ...] = ()

    def check(self, inputs: int) -> None:
        super().check(inputs)
        self.check_lengths(1 + inputs, self.weights_for(inputs) - 1)

    def check_lengths(self, signals: int, regressors: int) -> None:
        square = [self.noise_coupling, *self.noise_coupling]
        for option, given, count in (
            ("weights", [self.weights], signals),
            ("noise", [self.noise], signals),
            ("noise_correlation", [self.noise_correlation], regressors),
            ("noise_coupling", square, regressors),
        ):
            if given[0] and any(len(values) != count for values in given):
                each = "regressor" if count == regressors else "signal, the output first"
                raise ValueError(f"`{option}` needs {count} values: one for each {each}")


class Gradient(Correcting, tag="gradient", frozen=True):
    tunable = ("step", "weights", "spacing", "output_limits", "wanted")
    step: Annotated[float, Meta(gt=0, lt=2)] = 0.1


class RobbinsMonro(Correcting, tag="robbins_monro", frozen=True):
    tunable = ("gain", "head_start", "power", "weights", "spacing", "output_limits", "wanted")
    gain: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    head_start: Annotated[float, Meta(ge=0, le=1e6)] = 10.0
    power: Number = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        check_schedule(self.power)


def check_schedule(power: float) -> None:
    """The conditions of Robbins and Monro on gains that fall as 1 / j^power."""
    if power > 1:
        raise ValueError("`power` must be 1 at most, or the gains have a finite sum and stop short")
    if not power > 0.5:
        raise ValueError(
            "`power` must be above 0.5, or the gains' squares have no finite sum and noise stays"
        )


class Kernel(LaggedMethod, tag="kernel", frozen=True):
    tunable = ("output_limits", "wanted")
    window: Window = 1000
    shape: KernelShape = "parabolic"


class Hopfield(LaggedMethod, tag="hopfield", frozen=True):
    tunable = ("forgetting", "iterations", "output_limits", "wanted")
    forgetting: Forgetting = 0.999
    beta: Annotated[float, Meta(gt=0, le=1e30)] = 5.0
    iterations: Annotated[int, Meta(ge=1, le=1000)] = 5
    scaled: bool = True


class Neural(LaggedMethod, tag="neural", frozen=True):
    tunable = ("rate", "momentum", "output_limits", "wanted")
    form: Annotated[int, Meta(ge=1, le=4)] = 4
    hidden: Annotated[int, Meta(ge=2, le=200)] = 10
    error: Literal["generalised", "output"] = "generalised"
    training: Literal["backpropagation", "kalman"] = "backpropagation"
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.05
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.5
    seed: Annotated[int, Meta(ge=0, le=2**32)] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inverse and self.error == "output":
            raise ValueError("`inverse` does not go with `error: output`")

    def weights_for(self, inputs: int) -> int:
        size = super().weights_for(inputs)
        return (1 + size) * self.hidden + size if self.training == "kalman" else size


class Instrumental(DifferenceEquation, tag="instrumental", frozen=True):
    tunable = ("forgetting",)
    output_lags: Order | None = 2
    forgetting: Forgetting = 0.9998


class Polynomial(DifferenceEquation, frozen=True):
    """A difference equation with a model of its disturbance."""

    tunable = ("forgetting",)
    output_lags: Order | None = 2
    forgetting: Forgetting = 0.9998

    @property
    def noise_orders(self) -> tuple[int, int]:
        """Of C and D."""
        return 0, 0

    def weights_for(self, inputs: int) -> int:
        return super().weights_for(inputs) + sum(self.noise_orders)


class Armax(Polynomial, tag="armax", frozen=True):
    noise_lags: Order = 2

    @property
    def noise_orders(self) -> tuple[int, int]:
        return self.noise_lags, 0


class OutputError(Polynomial, tag="output_error", frozen=True): ...


class BoxJenkins(Polynomial, tag="box_jenkins", frozen=True):
    noise_lags: Order = 1

    @property
    def noise_orders(self) -> tuple[int, int]:
        return self.noise_lags, self.noise_lags


class Impulse(Classical, tag="impulse", frozen=True):
    tunable = ("forgetting",)
    taps: Annotated[int, Meta(ge=2, le=MOST_WEIGHTS)] = 30
    route: Literal["ridge", "step", "pulse", "recursion"] = "ridge"
    ridge: Annotated[float, Meta(ge=1e-9, le=1e3)] = 0.01
    forgetting: Forgetting = 0.9998
    window: Window | None = None
    bandwidth: Annotated[float, Meta(ge=1, le=100)] | None = None

    @property
    def depth(self) -> int:
        return self.delay + self.taps

    def weights_for(self, inputs: int) -> int:
        return 1 + self.taps * inputs

    def check(self, inputs: int) -> None:
        super().check(inputs)
        if self.route != "ridge" and inputs > 1:
            raise ValueError(f"the route {self.route!r} takes one input. Use `ridge` for several.")


AnyMethod = (
    Auto | Rls | Gradient | RobbinsMonro | Kernel | Hopfield | Neural | Impulse | Armax
    | OutputError | BoxJenkins | Instrumental
)  # fmt: skip
ESTIMATORS: dict[str, type[AnyMethod]] = {
    kind.__struct_config__.tag: kind for kind in get_args(AnyMethod)
}
DEFAULT = "auto"
_method_decoder = msgspec.json.Decoder(AnyMethod)


FALSE_ALARMS = 0.001  # The share of healthy rows that a diagnosis may mark, by default.


def healthy_rows_needed(signals: int) -> int:
    return max(200, 6 * signals)


def method_named(name: str, **options: Any) -> AnyMethod:
    """Raises ValueError for an unknown name or option, or an option out of its range."""
    if name not in ESTIMATORS:
        raise ValueError(f"unknown estimator {name!r}: choose from {', '.join(ESTIMATORS)}")
    return msgspec.convert(msgspec.to_builtins(options, enc_hook=_plain), ESTIMATORS[name])


def read_method(spelt_out: str) -> AnyMethod:
    """Undoes `Method.spelt_out`. Raises ValueError."""
    return _method_decoder.decode(spelt_out)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ValueError(f"an option must be a number, a word or a list, but one is {value!r}")
    return value.tolist()
