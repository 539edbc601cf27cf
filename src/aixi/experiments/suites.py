"""The named suites of environments for ``compare``."""

from aixi.core.errors import make_unknown_name_error

_OUTSIDE_CYCLES = 20_000
_PUBLISHED_CYCLES = frozendict({
    "1d-maze": 5000, "cheese-maze": 5000, "tiger": 5000, "extended-tiger": 5000, "grid": 5000,
    "biased-rps": 5000, "kuhn-poker": 5000, "tic-tac-toe": 25_000, "pacman": 25_000,
})  # fmt: skip
_BAYESIAN_RL_CYCLES = frozendict(
    {"chain": 1000, "double-loop": 1000, "grid5": 1000, "grid10": 2000, "flag-maze": 20_000}
)
_POPGYM_TASKS = (
    "Autoencode", "Battleship", "Concentration", "CountRecall", "HigherLower", "MineSweeper",
    "MultiarmedBandit", "NoisyPositionOnlyCartPole", "NoisyPositionOnlyPendulum",
    "PositionOnlyCartPole", "PositionOnlyPendulum", "RepeatFirst", "RepeatPrevious",
    "VelocityOnlyCartpole",
)  # fmt: skip
_BSUITE_SETTING_COUNTS = frozendict(
    {
        f"{task}{variant}": 20
        for task in ("bandit", "cartpole", "catch", "mountain_car")
        for variant in ("", "_noise", "_scale")
    },
    cartpole_swingup=20, deep_sea=21, deep_sea_stochastic=21, discounting_chain=20, memory_len=23,
    memory_size=17, umbrella_distract=23, umbrella_length=23,
)  # fmt: skip
"""Every experiment but those on MNIST, which download their data."""
_BSUITE_SETTING = 5


def _list_popgym_tasks(*difficulties: str) -> list[str]:
    return [f"popgym/{task}{level}" for task in _POPGYM_TASKS for level in difficulties]


def _assign_cycles(names: list[str]) -> frozendict[str, int]:
    return frozendict(dict.fromkeys(names, _OUTSIDE_CYCLES))


SUITES = frozendict(
    {
        "published": _PUBLISHED_CYCLES,
        "bayesian-rl": _BAYESIAN_RL_CYCLES,
        "popgym": _assign_cycles(_list_popgym_tasks("Easy")),
        "popgym-all": _assign_cycles(_list_popgym_tasks("Easy", "Medium", "Hard")),
        "bsuite": _assign_cycles([f"bsuite/{e}/{_BSUITE_SETTING}" for e in _BSUITE_SETTING_COUNTS]),
        "bsuite-all": _assign_cycles(
            [f"bsuite/{e}/{i}" for e, count in _BSUITE_SETTING_COUNTS.items() for i in range(count)]
        ),
    }
)
"""For each suite, the default number of cycles in each of its environments."""


def get_suite(name: str) -> frozendict[str, int]:
    key = str(name).lower().replace("_", "-")
    if key not in SUITES:
        raise make_unknown_name_error("suite", str(name), SUITES)
    return SUITES[key]
