"""Checks that every way of installing gets wheels alone, on Windows and on Macs.

A package without a wheel would have to be compiled, which most users cannot do. uv picks versions
as an installer does by default, so a newest version that has only a source archive is found out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

from build_extension import extension_pyproject
from environment import ROOT
from packaging.requirements import Requirement

# Later releases are ignored, so that only a change in this project can change the result.
# Move the date forward when you raise a floor or renew the locks.
RELEASED_BEFORE = "2026-12-31T00:00:00Z"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
LOCKS = ("requirements.lock", "requirements-dev.lock")
UV_SETTINGS = ROOT / "scripts" / "check_wheels.toml"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
DIRECT_DEPENDENCIES = {
    Requirement(line).name
    for line in chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
}


@dataclass(frozen=True)
class System:
    """Describes a kind of computer."""

    name: str
    target: str  # uv's name for it
    machine: str
    macos: int | None = None
    lacks: tuple[str, ...] = ()  # the packages that markers must leave out, and no others

    def markers(self, python: str) -> dict[str, str]:
        """Return the values that a requirement's marker sees there."""
        return {
            "os_name": "posix" if self.macos else "nt",
            "sys_platform": "darwin" if self.macos else "win32",
            "platform_system": "Darwin" if self.macos else "Windows",
            "platform_machine": self.machine,
            "platform_release": f"{self.macos + 9}.6.0" if self.macos else "11",
            "python_version": python,
            "python_full_version": f"{python}.0",
        }


SYSTEMS = (
    System("Windows x64", "x86_64-pc-windows-msvc", "AMD64"),
    System("Apple Silicon, macOS 14", "aarch64-apple-darwin", "arm64", 14),
    System("Apple Silicon, macOS 13", "aarch64-apple-darwin", "arm64", 13, ("onnxruntime",)),
    System("Intel Mac, macOS 14", "x86_64-apple-darwin", "x86_64", 14, ("onnxruntime",)),
    System("Intel Mac, macOS 13", "x86_64-apple-darwin", "x86_64", 13, ("onnxruntime",)),
)


@dataclass(frozen=True)
class Install:
    """Holds what an installer is asked for."""

    requirements: Sequence[str]
    constraints: Sequence[str] = ()  # the versions to use, for those packages that are needed


def installs() -> dict[str, Install]:
    """Return each way of installing, by its name."""
    default = PROJECT["dependencies"]
    found = {"the default install": Install(default)}
    for extra, requirements in PROJECT["optional-dependencies"].items():
        found[f"the extra {extra}"] = Install(default + requirements)
    for lock in LOCKS:
        found[lock] = Install(default + (ROOT / lock).read_text("utf-8").splitlines())
    extension = tomllib.loads(extension_pyproject())
    found["the extension"] = Install(
        extension["project"]["dependencies"], extension["tool"]["uv"]["constraint-dependencies"]
    )
    return found


def resolve(
    install: Install, system: System, python: str, *, latest: bool
) -> subprocess.CompletedProcess[str]:
    """Have uv pick the versions for a system, and print them with the files that fit it."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--format", "pylock.toml"]
    command += ["--python", sys.executable, "--config-file", str(UV_SETTINGS)]
    command += ["--python-platform", system.target, "--python-version", python]
    if not latest:
        command += ["--exclude-newer", RELEASED_BEFORE]
    variables = {"MACOSX_DEPLOYMENT_TARGET": f"{system.macos}.0"} if system.macos else {}
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(install.constraints), "utf-8")
        return subprocess.run(
            [*command, "--constraints", constraints],
            input="\n".join(install.requirements),
            capture_output=True,
            encoding="utf-8",
            env=os.environ | variables,
            check=False,
        )


def problems(install: Install, system: System, python: str, *, latest: bool = False) -> list[str]:
    """Return what is wrong with an install on a system."""
    # For another system, uv knows no `platform_release`, so the markers are applied here.
    wanted, left_out = [], set()
    for requirement in map(Requirement, install.requirements):
        if requirement.marker and not requirement.marker.evaluate(system.markers(python)):
            left_out.add(requirement.name)
        else:
            requirement.marker = None
            wanted.append(str(requirement))
    resolved = resolve(Install(wanted, install.constraints), system, python, latest=latest)
    if resolved.returncode:
        return [resolved.stderr.strip()]

    packages = tomllib.loads(resolved.stdout).get("packages", [])
    found = [f"{p['name']} {p['version']} has no wheel" for p in packages if not p.get("wheels")]
    names = {package["name"] for package in packages}
    found += [f"{name} should be left out" for name in system.lacks if name in names]
    # A lock also names what only other systems need, such as pywin32.
    unexpected = (left_out & DIRECT_DEPENDENCIES) - names - set(system.lacks)
    return found + [f"{name} is left out" for name in sorted(unexpected)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latest", action="store_true", help="include the newest releases")
    latest = parser.parse_args().latest
    by_name = installs()
    cases = list(product(by_name, SYSTEMS, PYTHONS))

    def check(case: tuple[str, System, str]) -> list[str]:
        install, system, python = case
        found = problems(by_name[install], system, python, latest=latest)
        return [f"{system.name}, Python {python}, {install}: {problem}" for problem in found]

    with ThreadPoolExecutor(4) as pool:
        failures = [line for lines in pool.map(check, cases) for line in lines]
    print("\n".join(failures) or f"All {len(cases)} installs get wheels alone.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
