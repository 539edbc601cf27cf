"""The separability concepts, decided for built-in environments or for the user's."""

from aixi.core.errors import InputError
from aixi.experiments.demos.results import Check, Result, Table
from aixi.experiments.specs import Spec
from aixi.problems.separability import MAX_ORDER, Separability

_HEADER = ("world", "deterministic", "passive", "Markov order", "episode length", "forgetful")
_ANSWERS = frozendict({True: "yes", False: "no", None: "undecided"})
EXPECTED_ANSWERS: frozendict[str, dict[str, object]] = frozendict(
    {
        "coin-flip": {"deterministic": "no", "passive": "yes", "Markov order": 0},
        "sequence-prediction(noise=0.1)": {"deterministic": "no", "passive": "yes"},
        "heaven-hell": {"deterministic": "yes", "passive": "no", "episode length": "none"},
        "biased-rps": {"passive": "no", "Markov order": 1, "forgetful": "yes"},
        "kuhn-poker": {"deterministic": "no", "forgetful": "yes"},
        "tiger": {"passive": "no", "Markov order": "none", "forgetful": "yes"},
        "1d-maze": {"passive": "no"},
        "cheese-maze": {"passive": "no"},
        "grid": {"passive": "no"},
    }
)
"""The answers that follow from each environment's definition, to check the computed ones."""


def demo_separability(subject: str | None = None) -> Result:
    names = EXPECTED_ANSWERS if subject is None else [subject]
    rows = {name: _compute_row(name) for name in names}
    mismatches = [
        row[_HEADER.index(column)] != expected
        for name, row in rows.items()
        for column, expected in EXPECTED_ANSWERS.get(name, {}).items()
    ]
    check = Check(f"mismatches with {len(mismatches)} known answers", sum(mismatches), "=", 0)
    return Result(
        "Each answer is decided from the environment's tables, for all histories at once. "
        "An episode length says that μ is factorizable. Orders and lengths are tried "
        f"up to {MAX_ORDER}.",
        [check] if mismatches else [],
        [Table(_HEADER, list(rows.values()))],
    )


def _compute_row(name: str) -> list[object]:
    world = getattr(Spec.of(name).build_environment().unwrapped, "world", None)
    if world is None:
        raise InputError(f"{name} does not expose its model: name a built-in or .pomdp environment")
    decided = Separability(world)
    sizes = decided.markov_order(), decided.episode_length()
    return [
        name,
        _ANSWERS[decided.deterministic()],
        _ANSWERS[decided.passive()],
        *("none" if size is None else size for size in sizes),
        _ANSWERS[decided.forgetful()],
    ]
