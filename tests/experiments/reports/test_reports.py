import base64
import json
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

import aixi
from aixi.agents.baselines import QLambda
from aixi.agents.registry import make_agent
from aixi.core.explanation import Edge, Explanation, Hypothesis
from aixi.environments.lookup import make_env
from aixi.environments.mazes import CheeseMaze
from aixi.experiments.loop import Interaction
from aixi.experiments.replays import estimate_position_distribution
from aixi.experiments.reports.paths import RUN_FIGURE_STEMS
from aixi.experiments.single_run import Request, SingleRun
from aixi.experiments.specs import Spec
from aixi.experiments.traces import Tracer

pytest.importorskip("matplotlib")
NAME = '_<b id="made">$x^$&'


class ExplainingAgent(QLambda):
    """Has every part of an explanation, under an awkward name."""

    def explain(self):
        hypotheses = [Hypothesis(NAME, 0.75, float(self.cycles)), Hypothesis("other", 0.2)]
        edges = [Edge(NAME, "b", NAME, 0.9), Edge("b", "b", "stay", 1), Edge("b", "c", "rare", 0)]
        return Explanation.of(NAME, hypotheses, action_values={NAME: 1.0, "0": -1.0}, edges=edges)


class Captioned(CheeseMaze):
    def render(self, state):
        return f"{super().render(state)}\n</script>{NAME}"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    specs = Spec(NAME, factory=Captioned), Spec(NAME, factory=ExplainingAgent)
    run = SingleRun(
        Request(*specs, 60, report=directory / "run.html", figures=directory / "figures")
    )
    run.write_report(run.run_cycles())
    return directory


def test_page_contains_each_figure_and_escapes_names(directory):
    page = (directory / "run.html").read_text()
    images = re.findall(r'alt="(.*?)" src="data:image/svg\+xml;base64,(.*?)"', page)
    subjects = [
        "learning curve",
        "cumulative regret",
        "posterior",
        "code length",
        "model",
        "action values",
    ]
    assert [subject for subject, _ in images] == subjects
    for subject, image in images:
        words = "".join(ElementTree.fromstring(base64.b64decode(image)).itertext())
        assert (NAME in words) == (subject != "code length")
    assert "<b " not in page
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]
    assert (directory / "figures" / "model.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((directory / "figures").iterdir())) == 12
    assert {path.stem for path in (directory / "figures").iterdir()} <= set(RUN_FIGURE_STEMS)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_slider_changes_replay_frame_in_browser(directory):
    page = (directory / "run.html").read_text()
    drive = """<script>addEventListener("load", () => {
      const all = (query) => [...document.querySelectorAll(query)], slider = all("input")[0];
      slider.value = 17;
      slider.dispatchEvent(new Event("input"));
      document.body.textContent = JSON.stringify({
        rows: [...all(".map")[0].children].map((row) => row.textContent),
        shaded: all(".map")[0].querySelectorAll("[title]").length,
        images: all("img").filter((image) => image.naturalWidth).length,
        made: all("#made").length,
      });
    })</script>"""
    (directory / "driven.html").write_text(page + drive)
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    browser += [
        f"--user-data-dir={directory / 'profile'}",
        "--dump-dom",
        (directory / "driven.html").as_uri(),
    ]
    dumped = subprocess.run(browser, capture_output=True, text=True, timeout=120).stdout
    actual = json.loads(unescape(re.search(r"<body>(.*)</body>", dumped, re.DOTALL)[1]))
    replay = json.loads(unescape(re.search(r'data-replay="(.*?)"', page)[1]))
    assert actual["rows"] == replay["frames"][17].split("\n")
    assert actual["shaded"] == len(replay["shadings"][17]) > 0
    assert (actual["images"], actual["made"]) == (6, 0)


def test_comparison_writes_report_and_renders_html():
    results = aixi.compare({NAME: "q-lambda", "b": "random"}, {NAME: "tiger"}, 2, 30, workers=1)
    page = results.page()
    assert len(page.figures) == 3
    assert all("<b " not in html for html in (page.render_html(), results._repr_html_()))
    assert "±" in results._repr_html_()
    assert page._repr_html_().startswith("<iframe")


def test_position_distribution_counts_equal_situations():
    cells = [(0, 0), (0, 1), (0, 1), (5, 5)]
    expected = [[(0, 0, 0.333), (0, 1, 0.667)]]
    assert estimate_position_distribution(["a", "a", "a", "b"], cells, 1) == expected
    beliefs = [np.array([1.0, 0.0])] * 3 + [np.array([0.0, 1.0])]
    assert estimate_position_distribution(beliefs, cells, 1) == expected


def test_replay_shading_equals_bayes_posterior():
    env, tracer = make_env("gridworld", map="S..D", payout=1), Tracer()
    interaction = Interaction(make_agent("bayes", env, 0), env, 0)
    interaction.advance(5, [tracer])
    (replay,) = tracer.finish_trace(interaction)["replays"]
    assert replay["shadings"][0] == [(1, 3, 0.5), (1, 4, 0.5)]
    assert replay["shadings"][-1] == [(1, 4, 1.0)]
