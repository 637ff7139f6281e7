import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Compiled kernels are kept between test runs, but apart from the user's own.
os.environ.setdefault("PRA_CACHE", str(ROOT / ".pytest_cache" / "pra"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout. Tests that need it skip without it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder
