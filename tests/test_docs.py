"""Run the examples in the manual, the docstrings and ``examples/``, and check the links.

The manual shows output in three ways, and each is compared with the actual output: below a command
in a ``console`` block, in a ``text`` block that follows a ``console`` block in the same section,
and in a comment ``# Output: ...`` on a top-level Python statement. ``...`` matches any text.
Commands in ``sh`` blocks are too slow to run or need other machines, so they are only parsed.
"""

import ast
import doctest
import io
import re
import runpy
import shlex
import shutil
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import pytest

from aixi.cli.main import main

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|^#+ ", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^```(python|console)$", re.MULTILINE)
LINK = re.compile(r"\]\(([\w./-]*[./][\w./-]*|(?=#))(?:#([\w-]+))?\)")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SCRIPTS = list(ROOT.glob("examples/*.py"))


def select_files(pattern, paths):
    chosen = [path for path in paths if re.search(pattern, path.read_text())]
    return [pytest.param(path, id=str(path.relative_to(ROOT))) for path in sorted(chosen)]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def assert_output_matches(expected, actual, source):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(expected, actual, flags)
    assert matches, f"the output of {source} differs.\nShown:\n{expected}\nActual:\n{actual}"


def run_python_block(code, filename, namespace):
    lines = code.splitlines()
    for statement in ast.parse(code).body:
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(ast.Module([statement]), filename, "exec"), namespace)
        for line in lines[statement.lineno - 1 : statement.end_lineno]:
            source, marker, expected = line.partition("# Output: ")
            if marker:
                assert_output_matches(expected, output.getvalue(), source)


def run_console_block(code):
    """Run each ``aixi`` command, and return the output of all of them."""
    outputs = []
    for command, expected in re.findall(r"^\$ aixi (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
        with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as exit_info:
            main(shlex.split(command, comments=True))
        assert exit_info.value.code == 0, command
        outputs.append(output.getvalue())
        if expected.strip():
            assert_output_matches(expected, outputs[-1], command)
    return "".join(outputs)


def run_examples(markdown, filename="<markdown>"):
    namespace, console_output = {"__name__": "__main__"}, None
    for language, code in BLOCK.findall(markdown):
        if language == "python":
            run_python_block(code, filename, namespace)
        elif language == "text" and console_output is not None:
            assert_output_matches(code, console_output, "the preceding console block")
        console_output = run_console_block(code) if language == "console" else None


@pytest.mark.parametrize("page", select_files(LINK, PAGES))
def test_page_links_resolve(page):
    for file, anchor in LINK.findall(page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in list_anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", select_files(EXAMPLE, PAGES))
def test_page_examples_print_the_shown_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    run_examples(page.read_text(), str(page))


@pytest.mark.parametrize("page", select_files("```sh", PAGES))
def test_shell_examples_name_existing_scripts_and_options(page):
    blocks = [code for language, code in BLOCK.findall(page.read_text()) if language == "sh"]
    commands = "".join(blocks).replace("\\\n", "")
    for script in re.findall(r"(?:benchmarks|scripts)/\w+\.py", commands):
        assert (ROOT / script).exists(), script
    for arguments in re.findall(r"^aixi (.*)", commands, re.MULTILINE):
        run_console_block(f"$ aixi {arguments} --help\n")


def test_experiment_file_example_loads(tmp_path):
    blocks = dict(BLOCK.findall((ROOT / "docs/reference/formats.md").read_text()))
    (path := tmp_path / "study.toml").write_text(blocks["toml"])
    options = f"--agents random --seeds 1 --cycles 5 --evaluate 5 --workers 1 --out {tmp_path}/out"
    assert "CartPole-v1" in run_console_block(f"$ aixi compare {path} {options}\n")


def test_examples_import_only_from_the_top_level_package():
    inner_import = r"(?m)^\s*(from|import) aixi\."
    assert [path for path in PAGES + SCRIPTS if re.search(inner_import, path.read_text())] == []


def test_each_page_is_linked_from_an_index():
    indexes = list(ROOT.glob("docs/**/README.md"))
    linked = {
        (index.parent / file).resolve()
        for index in indexes
        for file, _ in LINK.findall(index.read_text())
    }
    assert set(ROOT.resolve().glob("docs/**/*.md")) - linked == {ROOT.resolve() / "docs/README.md"}


@pytest.mark.parametrize(
    "template",
    [
        "```python\nprint('aixi 1')  # Output: {}\n```",
        "```console\n$ aixi --version\n{}\n```",
        "```console\n$ aixi --version\n```\n\nIt prints:\n\n```text\n{}\n```",
    ],
)
def test_run_examples_fails_on_different_output(template):
    run_examples(template.format("aixi ..."))
    for shown in ("other ...", "aixi", "... other"):
        with pytest.raises(AssertionError, match="differs"):
            run_examples(template.format(shown))


@pytest.mark.parametrize("path", select_files(">>> ", SOURCE.glob("**/*.py")))
def test_docstring_examples_pass(path):
    module = import_module(".".join(path.relative_to(SOURCE).with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


@pytest.mark.parametrize("script", select_files(".", SCRIPTS))
def test_example_script_prints_output(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
