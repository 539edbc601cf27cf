"""The demonstrations by name. Adding one takes a function and a row here."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any, NamedTuple

from aixi.core.errors import InputError, make_unknown_name_error, validate_integer
from aixi.experiments.demos.results import Result


class Entry(NamedTuple):
    function: str
    """``module:callable`` within this package. It may take ``seed`` and ``subject``."""
    claim: str


DEMOS = frozendict(
    {
        "dominance": Entry("induction:demo_dominance", "ξ ≥ w(ν)·ν for every hypothesis ν"),
        "convergence": Entry(
            "induction:demo_convergence", "Σ E(ξ − μ)² ≤ ln 1/w(μ), for any alphabet"
        ),
        "on-policy": Entry("induction:demo_on_policy", "ξ → μ, but only for the actions taken"),
        "entropy": Entry(
            "induction:demo_entropy", "Σ(y − z)² ≤ Σ y·ln(y/z), and (1 − a)² ≤ −½ ln a"
        ),
        "errors": Entry("induction:demo_errors", "Θ_ξ errs little more than the best predictor"),
        "gambling": Entry("induction:demo_gambling", "Θ_ξ profits in any winnable betting game"),
        "solomonoff": Entry("algorithmic:demo_solomonoff", "Σ(1 − M)² ≤ ½ ln 2·|p|"),
        "incompressible": Entry(
            "algorithmic:demo_incompressible", "Most strings are incompressible"
        ),
        "falling-bounds": Entry("algorithmic:demo_falling_bounds", "Bounds on K only fall"),
        "berry": Entry(
            "algorithmic:demo_berry", "A short program defeats any claimed decider of K"
        ),
        "functional": Entry("decisions:demo_functional", "Functional AIμ equals iterative AIμ"),
        "exploration": Entry(
            "decisions:demo_exploration", "AIξ explores; certainty equivalence does not"
        ),
        "guessing": Entry(
            "decisions:demo_guessing", "In sequence prediction AIμ is Θ_μ; AIξ is not Θ_ξ"
        ),
        "heaven-hell": Entry(
            "value_bounds:demo_heaven_hell", "Heaven and hell defeats every reward bound"
        ),
        "needle": Entry(
            "value_bounds:demo_needle", "A needle costs about 2^K(μ) errors; with hints, few"
        ),
        "suboptimal": Entry(
            "value_bounds:demo_suboptimal",
            "AIξ comes to agree with AIμ if passive, but not on a bandit",
        ),
        "wireheading": Entry(
            "failure_modes:demo_wireheading", "AIμ takes over its reward signal if it can"
        ),
        "dogmatic-prior": Entry(
            "failure_modes:demo_dogmatic_prior", "AIξ never overcomes a dogmatic prior"
        ),
        "noise": Entry(
            "failure_modes:demo_noise", "Noise traps entropy seekers, but not information gain"
        ),
        "time-inconsistency": Entry(
            "failure_modes:demo_time_inconsistency", "Some discounts make AIμ abandon its plans"
        ),
        "aiqi": Entry("policy_iteration:demo_aiqi", "AIQI learns to act without a model"),
        "self-aixi": Entry(
            "policy_iteration:demo_self_aixi", "Self-AIXI learns to act without a search"
        ),
        "separability": Entry(
            "separability:demo_separability", "Separability is decidable for a small environment"
        ),
    }
)


def run_demo(name: str, subject: str | None = None, seed: int = 0) -> Result:
    """Compute a demonstration. A few take a ``subject``: a string, a decider or an environment."""
    if name not in DEMOS:
        raise make_unknown_name_error("demonstration", name, DEMOS)
    function = resolve_name(f"{__package__}.{DEMOS[name].function}")
    parameters = signature(function).parameters
    if subject is not None and "subject" not in parameters:
        raise InputError(f"the demonstration {name} takes no subject, but was given {subject!r}")
    given: dict[str, Any] = {
        "seed": validate_integer("the seed", seed, minimum=0),
        "subject": subject,
    }
    result: Result = function(
        **{k: v for k, v in given.items() if k in parameters and v is not None}
    )
    return result
