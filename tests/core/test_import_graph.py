from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_package_has_no_import_cycle():
    graph = grimp.build_graph("aixi", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # The root package only re-exports names lazily, so importing its __version__ is no cycle.
    del imports["aixi"]
    assert "aixi.core.errors" in imports["aixi.core.bayes"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"import cycle: {' <- '.join(error.args[1])}")
