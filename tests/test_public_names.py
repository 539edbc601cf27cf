import ast
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import aixi

# test_theory_page.py checks the other names that the manual of 0.1.0 gave by module.
RELEASED_NAMES = {
    "agents.aimu": "aimu",
    "agents.baselines": "QLambda",
    "agents.bayesian": """BayesAgent BayesExp Thompson MDL Optimistic SquareKSA ShannonKSA
        KullbackLeiblerKSA""",
    "agents.registry": "make_agent",
    "core.errors": "AixiError LimitError ImpossiblePerceptError",
    "core.explanation": "Explanation",
    "core.laws": "BrokenLawError",
    "environments.board_games": "GameWorld",
    "environments.function_minimization": "FunctionMinimization",
    "environments.game_rules": "AGENT Game",
    "environments.pomdp_world": "pomdp_world",
    "environments.world_env": "WorldEnv make_world",
    "experiments.demos.registry": "run_demo",
    "experiments.intelligence": "intelligence",
    "experiments.logs": "learn_from",
    "formats.history_file": "write_history",
    "formats.pomdp_export": "as_pomdp_file",
    "formats.pomdp_file": "read_pomdp write_pomdp",
    "formats.tables": "read_table",
    "machines.program": "Program",
    "machines.turing": "halting_counts",
    "models.dirichlet": "Dirichlet",
    "models.tabular": "TabularModel tabulate",
    "planners.point_based": "solve",
    "planners.rho_uct": "RhoUCT",
    "problems.algorithmic": "Enumeration mixture_prior levin_search speed_prior",
    "problems.concepts.agents": "GeneralizingAgent HalvingAgent",
    "problems.minimization.space": "Ordered",
    "problems.streams.complexity": "distance_matrix",
    "problems.streams.evaluation": "evaluate",
}


def test_each_lazy_import_is_public_and_loads():
    source = Path(aixi.__file__).read_text()
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    imported = [alias.name for node in imports if node.is_lazy for alias in node.names]
    assert sorted(imported) == sorted(aixi.__all__)
    for name in aixi.__all__:
        assert getattr(aixi, name).__name__ == name


def test_api_page_is_current():
    generator = runpy.run_path(str(Path(__file__).parents[1] / "scripts/generate_api_page.py"))
    actual, expected = generator["PAGE_PATH"].read_text(), generator["build_page"]()
    assert actual == expected, "run: python scripts/generate_api_page.py"


def test_inner_names_documented_by_the_first_release_resolve():
    for module, names in RELEASED_NAMES.items():
        for name in names.split():
            assert hasattr(import_module(f"aixi.{module}"), name), f"{module}.{name}"


def test_import_star_and_help_need_no_extra():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "import aixi; print('Classifier' in dir(aixi), 'Agent' in aixi.__all__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]
