"""A tiger is behind one door and gold behind the other."""

from typing import override

from gymnasium import spaces

from aixi.core.errors import validate_probability
from aixi.core.world import Outcome, World

LISTEN, OPEN_LEFT, OPEN_RIGHT, STAND = range(4)
NOTHING = 0
ACCURACY = 0.85


class Tiger(World[int]):
    """The state is the tiger's door: 0 left, 1 right."""

    action_names: tuple[str, ...] = ("listen", "open left", "open right")
    observation_names = ("nothing", "growl left", "growl right")
    gold = 10.0
    optimum: float | None = 1.084

    def __init__(self, accuracy: float = ACCURACY) -> None:
        self.accuracy = validate_probability("the accuracy", accuracy)
        self.observation_space, self.action_space = spaces.Discrete(3), spaces.Discrete(3)
        if accuracy != ACCURACY:
            self.optimum = None

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(0.5, door, NOTHING) for door in (0, 1)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        tiger = state % 2
        if action == LISTEN:
            sounds = ((self.accuracy, 1 + tiger), (1 - self.accuracy, 2 - tiger))
            return [
                Outcome(probability, state, sound, -1.0)
                for probability, sound in sounds
                if probability
            ]
        reward = -100.0 if action == OPEN_LEFT + tiger else self.gold
        return [Outcome(0.5, door, NOTHING, reward) for door in (0, 1)]

    @override
    def render(self, state: int) -> str:
        return "[gold ] [tiger]" if state % 2 else "[tiger] [gold ]"


class ExtendedTiger(Tiger):
    """A fourth action, stand, adds 2 to the state. Listen seated, and open doors standing."""

    action_names = (*Tiger.action_names, "stand")
    gold = 30.0
    optimum = 4.993

    def __init__(self, accuracy: float = ACCURACY) -> None:
        super().__init__(accuracy)
        self.action_space = spaces.Discrete(4)

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        if (state >= 2) != (action in (OPEN_LEFT, OPEN_RIGHT)):
            return [Outcome(1.0, state, NOTHING, -10.0)]
        if action == STAND:
            return [Outcome(1.0, state + 2, NOTHING)]
        return super().outcomes(state, action)

    @override
    def render(self, state: int) -> str:
        return f"{super().render(state)} {'standing' if state >= 2 else 'seated'}"
