"""The root of a model file."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from slashclust.core.stored import RECORD_NAMES, Expect, stored, stored_as
from slashclust.inputs import InputSchema

# The record of a method's result has the method's name.
RESULTS = {
    "AutoCluster": "auto.result:Result",
    "SLASH": "slash.result:SLASHResult",
    "SNN": "snn.result:SNNResult",
    "JarvisPatrick": "snn.result:JarvisPatrickResult",
}

type Parameter = (
    bool | int | float | str | np.random.RandomState | None
)  # an estimator checks its own when it uses them


@stored_as(RESULTS)
class MethodResult(Protocol):
    """All that a fit found."""

    def check_input(self, metric: str, width: int) -> None:
        """Raise `Damaged` unless it can take rows of `width` columns under `metric`."""

    def __getattr__(self, name: str) -> Any: ...


@stored("model")
@dataclass(frozen=True)
class SavedModel:
    """A fitted model, apart from its estimator. A parameter that is left out has its default."""

    method: str
    parameters: dict[str, Parameter]
    schema: InputSchema
    result: MethodResult

    def check(self) -> None:
        expect, seed = Expect(self), self.parameters.get("random_state")
        known = f"must be one of {', '.join(RESULTS)}, not a {self.method[:40]}"
        expect.that(self.method in RESULTS, "method", known)
        expect.that(self.method == RECORD_NAMES[type(self.result)], "result", "is that of another method")
        is_seed = 0 <= seed < 2**32 if isinstance(seed, int) else not isinstance(seed, str | float)
        expect.that(is_seed, "parameters", "has an impossible random_state")
        self.result.check_input(self.schema.metric, self.schema.width)
