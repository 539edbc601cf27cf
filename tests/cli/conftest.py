import json
import shlex
import sys

import pytest

from aixi.cli.main import main


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Run a command line in ``tmp_path``. Returns its output, parsed if JSON, and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def call(line, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert exit_info.value.code == status, err
        return json.loads(out) if "--json" in line and out else out, err

    return call
