"""aixi solve: bounds on the value of a .pomdp file, and a policy that attains the lower bound."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aixi.cli.options import EncodingOption, ForceFlag
from aixi.cli.output import JsonFlag, print_json, print_table, progress_bar
from aixi.core.text import escape_unprintable
lazy from aixi.experiments.interrupts import defer_interrupts
lazy from aixi.formats.output_paths import Output, is_alpha_file, validate_output_paths
lazy from aixi.formats.pomdp_file import PomdpFile, read_pomdp, write_alpha_vectors
lazy from aixi.planners.point_based.solver import Solution, solve

SHOWN_VECTORS, SHOWN_STATES = 12, 8
_STOP_MESSAGES = frozendict(
    {
        "converged": "The bounds have met.",
        "time": "Time ran out; more --seconds tighten the bounds.",
        "memory": "The search reached its memory limit.",
        "interrupted": "Interrupted; these are the bounds so far.",
    }
)


def command(
    file: Annotated[Path, typer.Argument(help="A model in Cassandra's .pomdp format.")],
    seconds: Annotated[float, typer.Option(help="Search for at most this long.")] = 10.0,
    horizon: Annotated[
        int | None, typer.Option(help="Count only this many steps. Discount 1 needs it.")
    ] = None,
    discount: Annotated[float | None, typer.Option(help="Replace the file's discount.")] = None,
    precision: Annotated[
        float, typer.Option(help="Stop when the bounds differ by this fraction of the value.")
    ] = 1e-4,
    policy: Annotated[
        Path | None, typer.Option(help="Write the policy's vectors to this .alpha file.")
    ] = None,
    encoding: EncodingOption = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Bound the best value of a .pomdp file at its start belief, and give the policy.

    As is usual for the format, only observations inform the policy; rewards do not.
    Costs count as negative rewards. Ctrl-C ends the search and gives the bounds so far.
    """
    validate_output_paths([Output(policy, is_alpha_file)], [file], force=force)
    model = read_pomdp(file, encoding)
    with defer_interrupts() as guard:
        with progress_bar() as bar:
            task = bar.add_task("", total=None)
            solution = solve(
                model.pomdp,
                model.discount if discount is None else discount,
                horizon,
                seconds=seconds,
                precision=precision,
                watcher=lambda low, high: bar.update(task, description=f"gap {high - low:.4g}"),
                interrupted=lambda: guard.is_pending,
            )
        if policy is not None:
            # With a horizon, the set for no steps to go has no use.
            stages = solution.policy[::-1][:horizon]
            write_alpha_vectors([(stage.actions, stage.columns.T) for stage in stages], policy)
        result = _build_result(model, solution, horizon)
        if json:
            print_json(result)
        else:
            _print_text(result, model)


def _build_result(model: PomdpFile, solution: Solution, horizon: int | None) -> dict[str, Any]:
    vectors = solution.policy[-1]
    leading = (-model.pomdp.start @ vectors.columns).argsort(kind="stable")[:SHOWN_VECTORS]
    return {
        "lower": solution.lower,
        "upper": solution.upper,
        "costs_negated": model.cost,
        "discount": solution.discount,
        "horizon": horizon,
        "stopped": solution.stopped,
        "action": model.actions[solution.action(model.pomdp.start)],
        "vectors": vectors.count,
        "policy": [
            {"action": model.actions[vectors.actions[i]], "vector": vectors.columns[:, i]}
            for i in leading
        ],
    }


def _print_text(result: dict[str, Any], model: PomdpFile) -> None:
    lower, upper = result["lower"], result["upper"]
    print(f"The best value at the start belief lies between {lower:.7g} and {upper:.7g}.")
    if model.cost:
        print(f"The file gives costs: the least lies between {0 - upper:.7g} and {0 - lower:.7g}.")
    print(_STOP_MESSAGES[result["stopped"]])
    print(f"First action: {escape_unprintable(result['action'])}")
    print("\nPolicy: weigh each vector by the belief, and take the action of the highest.")
    if len(model.states) <= SHOWN_STATES:
        rows = [[v["action"], *(f"{x:.5g}" for x in v["vector"])] for v in result["policy"]]
        print_table(["action", *model.states], rows)
    if len(model.states) > SHOWN_STATES or result["vectors"] > SHOWN_VECTORS:
        print(f"There are {result['vectors']:,} vectors; --policy FILE writes them all.")
