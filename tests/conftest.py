import signal
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from limbwise.atomic import replacing

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The longest file first, so that the other worker has the rest to do meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_end_to_end.py")


@pytest.fixture(scope="session")
def mocap(request):
    """`mocap("samples")` is that archive of real motion, unpacked into pytest's cache; skips where it is absent."""

    def unpack(name):
        archive = SHARED / "mocap" / f"{name}.tar.xz"
        if not archive.exists():
            pytest.skip(f"no {archive.name} beside the checkout")
        cache = request.config.cache.mkdir("mocap")
        if not (cache / name).exists():
            with replacing(cache / name) as draft, tarfile.open(archive) as tar:
                tar.extractall(draft.parent, filter="data")
        return cache / name

    return unpack
