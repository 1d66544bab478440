import os
from collections.abc import Iterator

import heddle
import pytest
from support import CORES

# They would win over the tests' own options.
for name in [name for name in os.environ if name.startswith("HEDDLE_")]:
    del os.environ[name]
os.environ["HEDDLE_MODELS"] = "off"


@pytest.fixture
def rt() -> Iterator[heddle.Runtime]:
    with heddle.runtime(**CORES) as running:
        yield running
