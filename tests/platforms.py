"""Why a test cannot run on some system. Each skip gives its reason."""

import ctypes
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def posix_only(need):
    """Marks a test of something that Windows does not have."""
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {need}")


def skip_under_wine(subject):
    """Skip a test that should pass on Windows, but in which Wine does not act as Windows does."""
    if WINE:
        pytest.skip(f"Wine cannot judge {subject}")


def symlink(link, target):
    """Make a symbolic link, or skip the test where that cannot be done."""
    skip_under_wine("symbolic links")  # it reports success and makes none
    try:
        link.symlink_to(target, target_is_directory=target.is_dir())
    except OSError as error:
        if WINDOWS and error.winerror == 1314:  # ERROR_PRIVILEGE_NOT_HELD
            pytest.skip("Windows makes symbolic links only in Developer Mode")
        raise
