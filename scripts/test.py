"""Installs what the tests need, then runs them. Arguments go to pytest."""

import sys

from environment import prepare, python

prepare("requirements-dev.lock")
sys.exit(python("-m", "pytest", *sys.argv[1:]))
