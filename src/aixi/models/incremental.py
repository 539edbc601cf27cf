"""The base of the model classes that learn in ``observe_row`` and have nothing to search for."""

from typing import override

import numpy as np

from aixi.models.model_class import FitRound, ModelClass, Search


class IncrementalModel(ModelClass[bool]):
    is_incremental = True

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[bool]:
        yield 0.0
        return True
