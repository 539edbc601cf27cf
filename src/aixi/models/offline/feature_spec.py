"""What a model may assume about one input."""

from typing import NamedTuple


class FeatureSpec(NamedTuple):
    """An input that is both ordered and symbolic is tried in both ways."""

    name: str
    is_ordered: bool = True
    is_symbolic: bool = False
    """Whether each value may be a case of its own."""
    labels: tuple[str, ...] = ()
    """The names of the values 0, 1, …, if they have names."""
    memory_cycles: int = 0
    """How many earlier cycles it needs at least."""

    @property
    def is_memory(self) -> bool:
        return self.memory_cycles > 0
