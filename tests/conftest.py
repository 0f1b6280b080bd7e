from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Third-party recordings and samples, which are kept beside the checkout, not in it."""
    if not SHARED.is_dir():
        pytest.skip("the real recordings are not in ../shared")
    return SHARED
