"""One round of searches by every model class, spread over as many cycles as it needs."""

from typing import Any

import numpy as np

from aixi.models.model_class import FitRound, ModelClass, Search


class RefitJob:
    """Runs the searches in order, a bounded amount of work at a time.

    A suspended search cannot be copied or saved. It is deterministic, so the job keeps only its
    number of steps, and replays them when the search is missing.

    Attributes:
        fits: The result of each class that has finished.
    """

    def __init__(
        self,
        models: list[ModelClass[Any]],
        log_weights: list[float],
        fit_round: FitRound,
        seed: int,
    ) -> None:
        self.models, self.log_weights = list(models), list(log_weights)
        self.fit_round, self.seed = fit_round, seed
        self.fits: list[Any] = []
        self.step_count = 0
        self.search: Search[Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"search": None}

    def run_steps(self, microseconds: float) -> bool:
        """Search until the estimated cost passes ``microseconds``; return whether all is done."""
        while (index := len(self.fits)) < len(self.models):
            # An exception, such as KeyboardInterrupt, ends a generator, so it is held only here.
            search, self.search = self.search, None
            replayed_count = self.step_count if search is None else 0
            if search is None:
                rng = np.random.default_rng([self.seed, index])
                search = self.models[index].search_fit(self.fit_round, self.log_weights[index], rng)
            try:
                for _ in range(replayed_count):
                    next(search)
                while microseconds > 0:
                    microseconds -= next(search)
                    self.step_count += 1
            except StopIteration as stop:
                self.fits, self.step_count = [*self.fits, stop.value], 0
            else:
                self.search = search
                return False
        return True
