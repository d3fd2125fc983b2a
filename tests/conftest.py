import os
from pathlib import Path
from types import ModuleType

import pytest

from palmcore import _ext


def forget_kernels():
    for name, value in list(vars(_ext).items()):
        if isinstance(value, ModuleType) and value.__name__.startswith(f"palmcore._ext.{name}_"):
            delattr(_ext, name)


@pytest.fixture(params=_ext.LEVELS)
def simd(request, monkeypatch):
    """Runs the test once on each instruction level that this processor has."""
    monkeypatch.setattr(_ext, "LEVEL", request.param)
    forget_kernels()
    yield request.param
    forget_kernels()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    if not os.environ.get("PALMCORE_DATA"):
        pytest.skip("PALMCORE_DATA is not set")
    return Path(os.environ["PALMCORE_DATA"])
