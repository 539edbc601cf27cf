"""The schemas match their classes, and old versions and retired classes migrate."""

import io
from pathlib import Path

import numpy as np
import pytest
from saved_cases import CASES, USER_CLASSES, train_agent

import aixi
from aixi.core.errors import InputError, InputTypeError
from aixi.machines.sequence_language.lists import StepBudget
from aixi.problems.algorithmic import Enumeration
from aixi.serialization import migrations
from aixi.serialization.field_types import compile_type
from aixi.serialization.instances import EXTRA_PREFIX
from aixi.serialization.object_graph import decode_graph, encode_graph
from aixi.serialization.schemas import Record, Schema, load_format_1_classes, load_schemas


def assert_matches_schemas(agent):
    graph = encode_graph(agent)
    undeclared = {
        (kind, field_name)
        for kind, *values in graph.nodes
        if kind in load_schemas()
        for field_name in values[len(values) % 2 :: 2]
        if field_name.startswith(EXTRA_PREFIX)
    }
    assert not undeclared, "declare these attributes in schemas.toml"
    decode_graph(graph, USER_CLASSES)  # Raises for a missing field or a wrong type.


@pytest.mark.parametrize("name", CASES)
def test_attributes_of_saved_classes_equal_their_schemas(name):
    agent, cycles = train_agent(name, 0)
    assert_matches_schemas(agent)
    if name.endswith("-frozen"):
        agent, _ = train_agent(name, 12)
    else:
        for _ in range(min(CASES[name][2], 12)):
            next(cycles)
    assert_matches_schemas(agent)


def test_world_without_known_optimum_loads():
    world = aixi.make_env("sequence-prediction", chain=[[0.9, 0.1], [0.2, 0.8]]).unwrapped.world
    assert decode_graph(encode_graph(world)).optimum is None


def test_minimizer_with_every_type_of_setting_resumes_exactly():
    space = {"a": ["x", 1, 1.0], "b": aixi.Interval(1, 9, log=True), "c": range(9)}
    expected = aixi.Minimizer(space, 12)
    for _ in range(7):
        expected.tell(point := expected.ask(), point["b"] + point["c"])
    actual = decode_graph(encode_graph(expected))
    assert actual.ask() == expected.ask()
    actual.tell({"a": 1.0, "b": 1, "c": 0}, 0)
    assert repr(actual.best_point) == "{'a': 1.0, 'b': 1.0, 'c': 0}"


def test_sharded_enumeration_resumes_exactly():
    expected = Enumeration("0110100110010110", given="01").run(3_000_000)
    assert len(expected._search._shards) > 1
    actual = decode_graph(encode_graph(expected))
    assert actual.run(100_000).prior() == expected.run(100_000).prior()


class FirstMove:
    def __call__(self, position, moves):
        return moves[0]


def test_matrix_game_with_custom_opponent_loads():
    world = aixi.make_env("matrix-game", opponent=FirstMove()).unwrapped.world
    actual = decode_graph(encode_graph(world), [FirstMove])
    state = next(iter(world.openings())).state
    assert list(actual.outcomes(state, 0)) == list(world.outcomes(state, 0))


def test_each_schema_names_its_class_and_has_distinct_fields():
    for tag, schema in load_schemas().items():
        lineage = schema.list_lineage()
        assert lineage[-1].tag == tag
        names = [name for base in lineage for name in base.fields]
        assert len(names) == len(set(names)), tag
        assert all(int(version) < schema.version for version in schema.upgrades), tag
    assert {entry.tag for entry in load_format_1_classes().values()} <= set(load_schemas())


def test_save_rejects_aixi_class_without_schema():
    with pytest.raises(InputTypeError, match="StepBudget"):
        encode_graph(StepBudget(1))


@pytest.mark.parametrize(
    ("expression", "valid", "invalid"),
    [
        ("uint | None", None, -1),
        ("float", 1, "1"),
        ("1 <= int < 3", 2, 3),
        ("list[str, 2]", ["a", "b"], ["a"]),
        ("dict[int, tuple[str, ...]]", {1: ("a", "b")}, {1: ("a", 2)}),
        ("tuple[int, str]", (1, "a"), (1, "a", "b")),
        ("float64[rows, rows]", np.eye(2), np.zeros((2, 3))),
        ("float64[rows, 2 * rows + 1]", np.zeros((1, 3)), np.zeros((1, 3), np.float32)),
        ("0 <= int64[size] < size", np.array([1, 0]), np.array([2, 0])),
        ("0 <= float64[_]", np.zeros(2), np.array([np.nan])),
    ],
)
def test_type_expression_separates_valid_from_invalid(expression, valid, invalid):
    is_valid = compile_type(expression, has_tag=None)
    assert is_valid(valid, {})
    assert not is_valid(invalid, {})


@pytest.fixture
def declare(monkeypatch):
    """Replace one schema for the duration of a test."""

    def replace_schema(tag, table):
        monkeypatch.setattr(load_schemas()[tag], "__dict__", vars(Schema(tag, table)))

    return replace_schema


def test_upgrade_applies_to_older_versions_and_newer_are_rejected(declare, monkeypatch):
    old_graph = encode_graph(aixi.Horizon(3))

    def double_cycles(fields):
        fields["length"] = 2 * fields.pop("cycles")

    monkeypatch.setattr(migrations, "double_cycles", double_cycles, raising=False)
    table = {
        "class": "core.discounts:Horizon",
        "version": 2,
        "upgrades": {"1": "migrations:double_cycles"},
        "fields": {"length": {"type": "int", "attribute": "cycles"}},
    }
    declare("horizon", table)
    assert decode_graph(old_graph) == aixi.Horizon(6)
    assert decode_graph(encode_graph(aixi.Horizon(3))) == aixi.Horizon(3)
    with pytest.raises(InputError, match="newer aixi"):
        decode_graph(old_graph._replace(versions={"horizon": 3}))


def test_retired_class_is_converted_from_nested_records(declare, monkeypatch):
    def convert_agent(record):
        assert record.fields["cycles"] == 8
        actions = record.fields["actions"]
        assert type(actions) is Record
        spaces = [aixi.make_env("coin-flip").action_space] * 2
        return aixi.Agent(*spaces, compute=actions.fields["count"])

    monkeypatch.setattr(migrations, "convert_agent", convert_agent, raising=False)
    declare("space_fields", {"fields": {"count": "int"}})
    declare("agent", {"fields": {"actions": "space_fields"}})
    declare("random_agent", {"base": "agent", "convert": "migrations:convert_agent"})
    content = (Path(__file__).with_name("format1") / "random.aixi").read_bytes()
    assert type(aixi.load(io.BytesIO(content))) is aixi.Agent
