"""The rows of a log as members of an agent's spaces."""

from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputError
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.formats.log_columns import CATEGORY
from aixi.formats.log_file import Log, LogSchema


class MemberConverter:
    """Matches columns with fields by name if the space has those names, and otherwise in order.

    In a numeric field, a label stands for its index among the log's sorted labels.

    Raises:
        InputError: The spaces do not hold the log's columns or actions.
    """

    def __init__(self, schema: LogSchema, observations: Fields, actions: Fields) -> None:
        self.schema, self.observations, self.actions = schema, observations, actions
        names = [f"observation[{column.name!r}]" for column in schema.observations]
        is_named = set(observations.names) <= set(names)
        if not is_named and len(names) != len(observations.names):
            raise InputError(
                f"the log has {len(names)} observation columns, but the agent's observation "
                f"space is {observations.description}"
            )
        self.columns = (
            [names.index(name) for name in observations.names] if is_named else range(len(names))
        )
        self.action_indices = list(map(self._convert_action, range(len(schema.action.labels))))
        self._codes = {index: code for code, index in enumerate(self.action_indices)}

    def convert_observation(self, numbers: Floats) -> int:
        """Return the index of an observation that ``LogSchema`` encoded."""
        values: list[Any] = []
        for index, is_text in zip(self.columns, self.observations.is_text, strict=True):
            column, number = self.schema.observations[index], float(numbers[index])
            label = column.decode_value(number) if column.kind == CATEGORY else None
            is_number = isinstance(label, int | float)
            values.append(
                column.decode_member(number) if is_text else label if is_number else number
            )
        return self.observations.from_values(values)

    def encode_action(self, index: int) -> int:
        """Return the log's code for the agent's action with this index."""
        if index in self._codes:
            return self._codes[index]
        return self.schema.action.encode_action(self.actions.value(index))

    def _convert_action(self, code: int) -> int:
        column, actions = self.schema.action, self.actions
        label = column.labels[code]
        if str(label) in actions.value_names:
            return actions.value_names.index(str(label))
        if column.numbers is None and isinstance(actions.value(0), str):
            return actions.index(label)
        member = column.convert_to_member(code)
        return actions.index(np.reshape(member, np.shape(actions.value(0)))[()])


def convert_log_to_history(log: Log, observations: Fields, actions: Fields) -> History:
    """Return the cycles of ``log``, without the last of an episode that did not terminate."""
    converter = MemberConverter(log.schema, observations, actions)
    history = History(observations, actions)
    indices, is_end = list(map(converter.convert_observation, log.observations)), log.is_end
    is_complete = log.terminated | ~is_end
    for row in np.flatnonzero(is_complete).tolist():
        history.append(
            Cycle(
                indices[row] if log.is_start[row] else None,
                converter.action_indices[log.actions[row]],
                indices[row + (not is_end[row])],
                float(log.rewards[row]),
                bool(log.terminated[row]),
                not (is_end[row] or is_complete[row + 1]),
            )
        )
    return history
