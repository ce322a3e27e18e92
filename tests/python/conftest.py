import os
import subprocess
import sys
from pathlib import Path

import pytest

import tenweld


@pytest.fixture
def run_python(tmp_path):
    """Runs a new interpreter, which imports the same tenweld as this one, and gives what it printed."""

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(Path(tenweld.__file__).parents[1])} | variables
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={name: value for name, value in environment.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
