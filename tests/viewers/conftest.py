"""Traces of real runs, recorded once for all the tests."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
KERNELS = REPOSITORY / "tests/suite/trace"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass
class Trace:
    path: Path

    def ask(self, command: str, *arguments: str) -> Any:
        return json.loads(run(os.environ["AOCLSIM"], "trace", command, self.path, "--json", *arguments))

    def convert(self, suffix: str, command: str, *arguments: str) -> Path:
        output = self.path.with_suffix(suffix)
        run(os.environ["AOCLSIM"], "trace", command, self.path, *arguments, "-o", output)
        return output


def record(folder: Path, name: str, host: Path, *arguments: str | Path) -> Trace:
    program, trace = folder / host.stem, folder / f"{name}.trace"
    run("cc", "-O2", "-o", program, host, "-lOpenCL")
    run(os.environ["AOCLSIM"], "run", "--trace", trace, "--trace-registers", "--", program, *arguments)
    return Trace(trace)


@pytest.fixture(scope="session")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Trace:
    samples = REPOSITORY / "sim-kernels"
    sources = [samples / "cl/matmul.cl", samples / "cl/maxpool.cl"]
    return record(tmp_path_factory.mktemp("demo"), "demo", samples / "host/demo.c", "-n", "192", *sources)


@pytest.fixture(scope="session")
def chain(tmp_path_factory: pytest.TempPathFactory) -> Trace:
    arguments = ["1", "1", "2000", "quiet", "produce", "square", "consume"]
    name = "<img src=x onerror=alert(1)>"
    return record(tmp_path_factory.mktemp("chain"), name, KERNELS / "launcher.c", KERNELS / "chain.cl", *arguments)


@pytest.fixture(scope="session")
def million(tmp_path_factory: pytest.TempPathFactory) -> Trace:
    """A million work-groups of irregular length."""
    arguments = ["1000", "1", "200", "quiet", "ragged"]
    folder = tmp_path_factory.mktemp("million")
    return record(folder, "million", KERNELS / "launcher.c", KERNELS / "placed.cl", *arguments)
