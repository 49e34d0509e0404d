import pytest


@pytest.fixture
def add(pairs, run, write):
    """Imports a gaze file with this content."""
    return lambda text, *flags, name="export": run(
        "import_gaze", "pairs", write(name, text), *flags
    )
