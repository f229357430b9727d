"""The check for wheels fails when it should. `.ci/run` runs it on the real requirements."""

import importlib
import os

import pytest
from support import REPOSITORY

pytestmark = pytest.mark.skipif(
    not os.environ.get("CONTEXTOS_TEST_REGISTRY"),
    reason="asks PyPI; set CONTEXTOS_TEST_REGISTRY=1, as .ci/run does",
)


@pytest.mark.parametrize(
    ("requirement", "system", "problem"),
    [
        # Older versions have a wheel, but an installer takes the newest.
        ("cryptography", "Intel Mac, macOS 14", "has no wheel"),
        ("onnxruntime>=1.32", "Apple Silicon, macOS 13", "No solution"),
        ("onnxruntime", "Intel Mac, macOS 13", "onnxruntime should be left out"),
        ("onnxruntime; sys_platform != 'darwin'", "Apple Silicon, macOS 14", "is left out"),
    ],
)
def test_a_wrong_requirement_is_found(monkeypatch, requirement, system, problem):
    monkeypatch.syspath_prepend(REPOSITORY / "scripts")
    check = importlib.import_module("check_wheels")
    systems = {known.name: known for known in check.SYSTEMS}
    (found,) = check.problems(check.Install([requirement]), systems[system], "3.12")
    assert problem in found
