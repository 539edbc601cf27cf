"""The agents by name. Adding one takes a factory and a row here."""

from collections.abc import Callable
from inspect import signature
from pkgutil import resolve_name
from typing import Any, NamedTuple

from aixi.agents.base import BaseAgent
from aixi.agents.external import adapt_agent
from aixi.core.errors import InputError, make_unknown_name_error
from aixi.core.keywords import check_keywords
from aixi.core.vector_envs import AnyEnv, get_first_copy, get_single_spaces


class Entry(NamedTuple):
    factory: str
    """``module:callable`` within this package. It takes the two spaces, a seed and settings."""
    summary: str
    requires_true_model: bool = False
    """Whether the factory takes the built-in ``World`` in place of the two spaces."""


AGENTS = frozendict({
    "default": Entry("default.agent:Agent", "The agent without parameters"),
    "mc-aixi-ctw": Entry("mc_aixi:mc_aixi_ctw", "The published approximation (Veness et al.)"),
    "self-aixi": Entry("self_aixi:self_aixi", "Predicts its own actions in place of a search"),
    "aiqi": Entry("aiqi:aiqi", "Model-free: predicts returns by context tree weighting"),
    "aimu": Entry("aimu:aimu", "AIμ: plans with the true model", True),
    "bayes": Entry("bayesian:bayes", "AIξ: Bayes-optimal in the environment's class", True),
    "thompson": Entry("bayesian:thompson", "Follows a posterior sample", True),
    "bayes-exp": Entry("bayesian:bayes_exp", "AIξ with bursts of exploration", True),
    "mdl": Entry("bayesian:mdl", "Follows the shortest explanation", True),
    "optimistic": Entry("bayesian:optimistic", "Follows the best plausible case", True),
    "ksa-square": Entry("bayesian:square_ksa", "Seeks knowledge: −ξ", True),
    "ksa-shannon": Entry("bayesian:shannon_ksa", "Seeks knowledge: −log ξ", True),
    "ksa-kl": Entry("bayesian:kl_ksa", "Seeks knowledge: information gain", True),
    "aixi": Entry("program_agent:aixi", "AIξ over all programs within bounds"),
    "aixitl": Entry("aixitl:aixitl", "AIXItl: acts on the highest proved claim"),
    "q-lambda": Entry("baselines:QLambda", "Tabular Q(λ) on the last observation"),
    "random": Entry("baselines:RandomAgent", "Uniformly random actions"),
})  # fmt: skip


def make_agent(name: str, env: AnyEnv, seed: int | None = None, **settings: Any) -> BaseAgent:
    """Build the registered agent ``name`` for ``env``, passing ``settings`` to its factory.

    Raises:
        InputError: If ``name`` or a setting is unknown, or if the agent requires the true model
            and ``env`` has no ``World``.
    """
    if name not in AGENTS:
        raise make_unknown_name_error("agent", name, AGENTS)
    factory = resolve_name(f"aixi.agents.{AGENTS[name].factory}")
    check_keywords("setting", name, factory, settings)
    arguments: tuple[Any, ...] = get_single_spaces(env)
    if AGENTS[name].requires_true_model:
        arguments = (getattr(get_first_copy(env).unwrapped, "world", None),)
        if arguments[0] is None:
            raise InputError(
                f"{name} requires the true model, so it needs a World: built in, a .pomdp file or "
                "your own. For another environment use the default agent, or in Python give a "
                "Model of yours to ModelAgent or BayesAgent"
            )
    agent: BaseAgent = factory(*arguments, seed=seed, **settings)
    return agent


def call_agent_factory(
    factory: Callable[..., Any], env: AnyEnv, seed: int | None, /, **settings: Any
) -> BaseAgent:
    """Call a user's factory with the two spaces, and with ``seed`` if it takes that keyword."""
    spaces, parameters = get_single_spaces(env), signature(factory).parameters.values()
    check_keywords("setting", getattr(factory, "__name__", "the agent"), factory, settings)
    if any(item.name == "seed" or item.kind is item.VAR_KEYWORD for item in parameters):
        settings["seed"] = seed
    return adapt_agent(factory(*spaces, **settings), *spaces, seed)
