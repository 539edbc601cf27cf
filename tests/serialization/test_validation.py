"""Edits that no checksum catches are rejected at load, before any kernel sees them."""

import copy
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from saved_cases import USER_CLASSES

import aixi
from aixi.core.errors import InputError
from aixi.experiments.single_run import Request, SingleRun
from aixi.serialization.archive import read_graph, write_graph
from aixi.serialization.object_graph import encode_graph

FIXTURES = Path(__file__).with_name("format1")
KERNEL_CASES = [
    *("mc-aixi-ctw-frozen", "model-tabular", "aimu-horizon", "aimu-point-based", "aimu-maze"),
    *("thompson-tiger", "model-programs", "repeated-game"),
    *("default-hidden", "default-programs", "default-contexts-frozen"),
]
MUTANT_COUNT = 24


def read_fixture(name):
    with open(FIXTURES / f"{name}.aixi", "rb") as file:
        return read_graph(file)


def write_with_valid_checksums(graph):
    file = io.BytesIO()
    if graph.versions is not None:
        write_graph(file, graph)
    else:
        header = {"format": "aixi saved agent", "version": 1, "arrays": len(graph.arrays)}
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("aixi.json", json.dumps(header))
            archive.writestr("nodes.json", json.dumps(graph.nodes))
            for index, array in enumerate(graph.arrays):
                with archive.open(f"arrays/{index}.npy", "w") as entry:
                    np.save(entry, array)
    return io.BytesIO(file.getvalue())


def mutate_graph(graph, rng):
    """Return a copy with one node value or one integer array element changed."""
    graph = copy.deepcopy(graph)
    arrays = [
        array[name] if name else array
        for array in graph.arrays
        for name in array.dtype.names or [None]
        if array.size and (array[name] if name else array).dtype.kind in "iu"
    ]
    number = int(rng.choice([-(10**9), -2, -1, 0, 1, 2, 70, 10**9]))
    if arrays and rng.random() < 0.5:
        array = arrays[rng.integers(len(arrays))]
        used = np.flatnonzero(array) if array.any() else [0]
        array.flat[rng.choice(used)] = np.array(number).astype(array.dtype)
    else:
        nodes = [node for node in graph.nodes if len(node) > 1]
        node = nodes[rng.integers(len(nodes))]
        replacements = [number, number, None, "text", 0.5, [int(rng.integers(len(graph.nodes)))]]
        node[rng.integers(1, len(node))] = replacements[rng.integers(len(replacements))]
    return graph


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", KERNEL_CASES)
def test_mutant_is_rejected_or_runs_without_crashing(name, version):
    graph, rng = read_fixture(name), np.random.default_rng(version)
    if version == 2:
        graph = encode_graph({"agent": aixi.load(FIXTURES / f"{name}.aixi"), "run": None})
    calls = json.loads((FIXTURES / f"{name}.json").read_text())["calls"][:4]
    # A format 1 default agent that is accepted refits its models, which is slow.
    is_slow = version == 1 and name in ("default-hidden", "default-programs")
    mutant_count, rejected_count = MUTANT_COUNT // (2 if is_slow else 1), 0
    for _ in range(mutant_count):
        try:
            agent = aixi.load(write_with_valid_checksums(mutate_graph(graph, rng)))
            for method, arguments, _ in calls:
                getattr(agent, method)(*arguments)
        except InputError:
            rejected_count += 1
    assert rejected_count > mutant_count // 6


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("checkpoint-default", dtype) for dtype in ("int32", "int64")),
        *(("model-tabular", dtype) for dtype in ("uint32", "int64")),
        *(("repeated-game", dtype) for dtype in ("uint16", "int64")),
        *((name, "int64") for name in ("aixi", "thompson", "mc-aixi-ctw")),
        ("aimu-maze", "uint32"),
        ("user-results", "int32"),
    ],
)
def test_out_of_range_indices_are_rejected(name, dtype):
    graph = read_fixture(name)
    aixi.load(write_with_valid_checksums(graph), USER_CLASSES)
    for array in graph.arrays:
        if array.dtype == dtype:
            array[:] = min(10**9, np.iinfo(dtype).max)
    with pytest.raises(InputError, match="damaged"):
        aixi.load(write_with_valid_checksums(graph), USER_CLASSES)


@pytest.mark.parametrize(("key", "value"), [("seed", "0"), ("history", None), ("state", 10**9)])
def test_resume_rejects_invalid_run(key, value, tmp_path):
    graph = read_fixture("checkpoint-masked")
    node = next(node for node in reversed(graph.nodes) if node[0] == "dict" and key in node)
    node[node.index(key) + 1] = value
    path = tmp_path / "edited.aixi"
    path.write_bytes(write_with_valid_checksums(graph).getvalue())
    with pytest.raises(InputError, match=r"damaged run|saved state"):
        SingleRun(Request(resume=path))
