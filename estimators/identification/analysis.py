"""A fit from close up: its errors, what they say of each parameter, and how its stretches agree.

Everything here is linearised at the fit, so that none of it needs another fit.
"""

import math
from functools import cached_property

import numpy as np

from ..core.compiling import Floats, Integers, kernel
from ..core.summaries import clipped, mean, median
from ..core.vectors import dot
from .fitting import PRECISION, Fit, prior_of, whitened
from .innovations import DERIVATIVES, ERROR, Data, innovate
from .matching import Match, best_matches
from .structures import WIDTH, first_order
from .structures.sections import subtract_section
from .structures.structure import GROWS, SERIES, steady

CALLED_FOR = 12.0  # Chi-squared. With 20 probes, chance passes it in one review of a hundred.
CLEAR_MATCH = 2 * CALLED_FOR  # For the best of hundreds of shapes.
AMPLE = 15  # Lags. A record this long shows a response's end many times over.
STRETCHES = 24  # Enough to estimate a spread, and each far longer than a usual response.
BAND = 16  # Frequencies, whose mean power is then known to a quarter.
FEWEST_BANDS = 25  # With fewer, chance alone would reach the next bar.
COLOURED = 2.0  # Times what chance gives. The errors are then 3 % predictable.
SHORTEST_STRETCH = 10  # Measurements.
VISITS = 200  # Operating points that stand for a record.


class Analysis:
    """Arrays by parameter hold the model's free ones, in their order."""

    def __init__(self, data: Data, model: Fit) -> None:
        self.data, self.model = data, model
        self._matches: dict[int, list[Match]] = {}
        self._growths: dict[int, Floats] = {}
        free, count = model.free, len(data.output)
        table = np.empty((DERIVATIVES + len(free), count))
        squares = innovate(data, model.values, model.transient_lag, free, table)
        self.errors = table[ERROR]
        self.derivatives = table[DERIVATIVES:]  # By parameter and measurement.
        self.variance = squares / max(count - len(free) - 2 * len(data.segments), 1) + 1e-12

        stretches = min(max(count // SHORTEST_STRETCH, 2), STRETCHES)
        self.bounds = np.arange(0, count * stretches + 1, count) // stretches  # Measurements.
        products = np.empty((stretches, len(free) + 1, len(free) + 1))
        _multiply_by_stretch(self.derivatives, self.errors, self.bounds, products)
        products /= self.variance
        # By stretch: what it knows of the parameters, its slope by each, and its misfit.
        self.informations = products[:, :-1, :-1]
        self.scores = products[:, -1, :-1]
        self._misfits = products[:, -1, -1]

        precision = prior_of(data, model)[PRECISION] + 1e-9
        steady(precision[: WIDTH * len(model.channels)])
        self.precision = precision[free]  # The prior's.
        self.information = self.informations.sum(axis=0)
        diagonal = self.information.ravel()[:: len(free) + 1]
        diagonal[:] = (diagonal + self.precision) * (1 + 1e-9)

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.information)

    @cached_property
    def held_out_deviance(self) -> float:
        """Of each stretch, under the parameters that all the others give."""
        steps = np.linalg.solve(self.information - self.informations, self.scores[..., None])
        growth = steps.mT @ (2 * self.scores[..., None] + self.informations @ steps)
        count = len(self.errors)
        return count * math.log(
            self.variance * (self._misfits.sum() + growth.sum()) / count + 1e-12
        )

    @cached_property
    def colour(self) -> float:
        """The deviance that a noise model of any order would still gain (Kolmogorov's formula)."""
        power = np.abs(np.fft.rfft(self.errors)[1:]) ** 2
        bands = power[: len(power) // BAND * BAND].reshape(-1, BAND).mean(axis=1) + 1e-200
        return len(self.errors) * float(np.log(bands.mean()) - np.log(bands).mean())

    @property
    def is_coloured(self) -> bool:
        """White errors give a colour of one for every 2 BAND measurements, by chance."""
        count = len(self.errors)
        return count > FEWEST_BANDS * 2 * BAND and self.colour > COLOURED * count / (2 * BAND)

    @property
    def visited(self) -> Floats:
        """Some of the record's operating points, by sample and input."""
        places = self.data.places
        return self.data.inputs.levels.take(places[:: max(len(places) // VISITS, 1)], axis=1).T

    @cached_property
    def usual_levels(self) -> Floats:
        """By input. The plant has really been there, which inputs that move together could not be
        at each one's own median."""
        visited = self.visited
        distances = np.abs(visited - median(visited)).dot(self.data.inputs.scales)
        return visited[distances.argmin()]

    def among_free(self, i: int, by_parameter: Floats) -> Floats:
        """Takes the last axis from channel `i`'s parameters to the model's free ones."""
        whole = np.zeros((*by_parameter.shape[:-1], len(self.model.values)))
        whole[..., WIDTH * i : WIDTH * (i + 1)] = by_parameter
        return whole.take(self.model.free, axis=-1)

    def growth(self, i: int) -> Floats:
        """How the parameters move if channel `i`'s whole response grows by its own size."""
        if i not in self._growths:
            self._growths[i] = self.among_free(i, self.model.channels[i].directions()[GROWS])
        return self._growths[i]

    def evidence(self, i: int) -> float:
        """The chi-squared of channel `i`'s response, given its shape."""
        growth = self.growth(i)
        return float(growth.dot(self.information).dot(growth))

    def matches(self, i: int) -> list[Match]:
        """The responses to input `i` that the errors still hold, the clearer first."""
        if i not in self._matches:
            # A sample that is barred to the model holds the controller's answer to the errors.
            barred = int(self.data.shortest_delay)
            u = np.zeros(self.data.samples)
            u[barred:] = self.data.inputs.moved[i, : len(u) - barred]
            self._matches[i] = self._matches_of(u)
        return self._matches[i]

    def _matches_of(self, source: Floats) -> list[Match]:
        limit = 3 * math.sqrt(self.variance)  # Feedback would tie an upset to the source.
        matches = best_matches(self.data, clipped(self.errors, limit), source, self.model.noise)
        clear = (self._checked(match, source) for match in matches if match.strength > CLEAR_MATCH)
        return sorted((match for match in clear if match.strength > CLEAR_MATCH), reverse=True)

    def _checked(self, match: Match, source: Floats) -> Match:
        """The scan knows nothing of the record's segments and ends, which matter to a slow lag."""
        path = first_order(match.gain, match.delay, match.lag)
        response = np.zeros(len(self.errors))
        subtract_section(path.section(), int(path.delay), source, self.data.places, response)
        change = whitened(self.data, response, self.model)
        strength = self.score_test(change)[0] / self.dispersion(change)
        return match._replace(strength=min(strength, match.strength))

    def dispersion(self, signal: Floats) -> float:
        """How much more its product with the errors varies than it would with white noise."""
        products = signal * self.errors
        by_stretch = np.add.reduceat(products, self.bounds[:-1])
        by_stretch -= mean(by_stretch)
        seen = max(products @ products, by_stretch @ by_stretch)
        return max(seen / (self.variance * (signal @ signal) + 1e-200), 1.0)

    def gain_dispersion(self, i: int) -> float:
        return self.dispersion(self.growth(i) @ self.derivatives)

    def unexplained(self, change: Floats) -> float:
        """The sum of the squares of `change`, by measurement, that no parameter can take up."""
        shared = self.derivatives @ change / self.variance
        return float(change @ change / self.variance - shared @ self.covariance @ shared)

    def score_test(self, change: Floats) -> tuple[float, float]:
        """If any multiple of `change` could be added to the errors: the chi-squared of that, and
        the best multiple."""
        shared = self.derivatives.dot(change) / self.variance
        pull = change.dot(self.errors) / self.variance - shared.dot(self._unfinished_step)
        taken_up = shared.dot(self.covariance).dot(shared)
        energy = change.dot(change) / self.variance * (1 + 1e-6) - taken_up
        return (pull**2 / energy, -pull / energy) if energy > 0 else (0.0, 0.0)

    def strength_beside(self, change: Floats, others: list[Floats]) -> float:
        """The chi-squared of `change`, if any multiples of `others` may be added as well."""
        columns = np.array([*self.derivatives, *others])
        normal = columns @ columns.T
        normal += np.diag(1e-9 * normal.diagonal() + 1e-20)
        own = change - np.linalg.solve(normal, columns @ change) @ columns
        return float((own @ self.errors) ** 2 / (self.variance * (own @ own) + 1e-200))

    def beside_the_others(self, changes: Floats, i: int) -> Floats:
        """What no parameter can take up of each row of `changes`, short of channel `i`'s series."""
        others = ~np.isin(self.model.free, WIDTH * i + np.array(SERIES))
        rows = self.derivatives[others]
        information = self.variance * self.information[np.ix_(others, others)]
        return changes - np.linalg.solve(information, rows @ changes.T).T @ rows

    @cached_property
    def _unfinished_step(self) -> Floats:
        return self.covariance @ self.scores.sum(axis=0)


@kernel
def _multiply_by_stretch(rows: Floats, errors: Floats, bounds: Integers, products: Floats) -> None:
    """The errors count as one more row."""
    size = len(rows)
    for s in range(len(products)):
        span = slice(bounds[s], bounds[s + 1])
        for a in range(size + 1):
            first = rows[a][span] if a < size else errors[span]
            for b in range(a + 1):
                second = rows[b][span] if b < size else errors[span]
                products[s, a, b] = products[s, b, a] = dot(first, second)
