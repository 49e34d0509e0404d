import os
from contextlib import closing
from pathlib import Path

import pytest

from cbir.jobs.processes import Crash, Isolated

pytestmark = pytest.mark.slow


def test_a_call_in_another_process_returns_raises_or_crashes(tmp_path):
    with closing(Isolated()) as process:
        first = process.call(os.getpid)
        with pytest.raises(FileNotFoundError, match="missing"):
            process.call(Path.read_bytes, tmp_path / "missing")
        assert process.call(os.getpid) == first != os.getpid()
        with pytest.raises(Crash):
            process.call(os._exit, 1)
        assert process.call(os.getpid) != first
