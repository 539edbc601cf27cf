import io
import json
import pickle
import signal
import subprocess
import sys
import zipfile

import pytest
from saved_cases import QUICK_SETTINGS

import aixi
from aixi.agents.base import load_with_run
from aixi.agents.baselines import QLambda
from aixi.agents.registry import AGENTS, make_agent
from aixi.core.errors import InputError, InputTypeError
from aixi.environments.lookup import make_env
from aixi.environments.registry import WORLDS
from aixi.experiments.checkpoints import Checkpoints, restore_run
from aixi.experiments.loop import Interaction
from aixi.serialization.archive import FORMAT_VERSION


@pytest.mark.parametrize(
    ("name", "world"),
    [
        *((name, "coin-flip") for name in AGENTS),
        *(("random" if world == "bearing" else "q-lambda", world) for world in WORLDS),
    ],
)
def test_resumed_run_equals_uninterrupted_run(name, world, tmp_path):
    env, settings = make_env(world), QUICK_SETTINGS.get(name, {})
    if name == "aixi":
        settings = settings | {"steps": 100_000}
    uninterrupted = Interaction(make_agent(name, env, 3, **settings), env, 3)
    uninterrupted.advance(12)
    Checkpoints(tmp_path / "agent").save(uninterrupted)
    agent, run = load_with_run(tmp_path / "agent")
    resumed = Interaction(agent, make_env(world))
    assert restore_run(resumed, run)
    for interaction in (uninterrupted, resumed):
        interaction.advance(12)
    assert str(list(resumed.history)) == str(list(uninterrupted.history))
    assert agent.explain() == uninterrupted.agent.explain()
    assert agent.rng.random() == uninterrupted.agent.rng.random()


def test_signal_during_a_checkpoint_interrupts_the_run_after_it(tmp_path, monkeypatch):
    def interrupt_writer(archive):
        if getattr(archive, "mode", None) == "w":
            signal.raise_signal(signal.SIGINT)

    env = make_env("coin-flip")
    interaction = Interaction(make_agent("random", env, 0), env, 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile.ZipFile, "__del__", interrupt_writer)
        interaction.advance(10, [Checkpoints(tmp_path / "agent", every=3)])
    assert aixi.load(tmp_path / "agent").cycles == len(interaction.history) == 3


class CustomAgent(QLambda):
    pass


@pytest.fixture
def saved(tmp_path):
    env = make_env("cheese-maze")
    agent = QLambda(env.observation_space, env.action_space, 0)
    aixi.run(agent, env, 20, seed=0)
    agent.save(tmp_path / "agent.aixi")
    return agent, tmp_path / "agent.aixi"


def test_load_rejects_user_class_unless_listed(saved):
    agent, path = saved
    agent.__class__ = CustomAgent
    agent.save(path)
    with pytest.raises(InputError, match=r"classes=\[CustomAgent\]"):
        aixi.load(path)
    assert type(aixi.load(path, classes=[CustomAgent])) is CustomAgent


def test_truncated_or_corrupted_file_is_rejected_or_loads_intact(saved):
    agent, path = saved
    content = path.read_bytes()
    for offset in range(2, len(content), 13):
        path.write_bytes(content[:offset])
        with pytest.raises(InputError, match="truncated"):
            aixi.load(path)
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :])
        try:
            assert str(aixi.load(path).values) == str(agent.values)
        except InputError as error:
            assert str(path) in str(error)


def test_load_rejects_foreign_and_newer_files(saved):
    agent, path = saved
    header = json.loads(zipfile.ZipFile(path).read("aixi.json"))
    for entry, content, cause in [
        (
            "aixi.json",
            header | {"version": FORMAT_VERSION + 1, "aixi": "9.0"},
            "newer format.*aixi 9.0",
        ),
        ("data.json", {}, "not a saved agent"),
    ]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(entry, json.dumps(content))
        with pytest.raises(InputError, match=cause):
            aixi.load(path)
    for content, cause in [(pickle.dumps(agent), "not a saved agent"), (b"", "is empty")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            aixi.load(path)


def test_full_disk_keeps_previous_file(saved):
    resource = pytest.importorskip("resource")
    agent, path = saved
    aixi.run(agent, make_env("cheese-maze"), 20)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OSError, match=path.name):
            agent.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert aixi.load(path).cycles == 20
    assert list(path.parent.iterdir()) == [path]


def test_file_object_is_written_and_read_at_its_position(saved):
    agent, _ = saved
    buffer = io.BytesIO()
    buffer.write(b"prefix")
    agent.save(buffer)
    buffer.seek(len(b"prefix"))
    assert str(aixi.load(buffer).values) == str(agent.values)
    assert not buffer.closed


@pytest.mark.parametrize("file", [io.StringIO(), None, 1])
def test_save_and_load_reject_non_binary_files(saved, file):
    for function in (saved[0].save, aixi.load):
        with pytest.raises(InputTypeError, match="binary mode"):
            function(file)


def test_attribute_added_by_the_user_is_saved(saved):
    agent, path = saved
    agent.note = "trained in the maze"
    agent.save(path)
    assert aixi.load(path).note == agent.note


def test_edited_file_fails_its_digest(saved):
    _, path = saved
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["nodes.json"] = entries["nodes.json"].replace(b'"alpha",0.1', b'"alpha",0.2')
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="digest"):
        aixi.load(path)


def test_load_imports_only_the_modules_of_saved_classes(saved):
    script = "import sys, aixi; aixi.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, saved[1]], text=True).split()
    assert "aixi.agents.baselines" in modules
    assert not [name for name in modules if name.startswith(("numba", "aixi.models"))]
