import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

Found = TypeVar("Found")


def timed(run: Callable[..., Found], *arguments: Any) -> tuple[Found, float]:
    """What it gives, and the milliseconds that it took."""
    start = time.perf_counter()
    found = run(*arguments)
    return found, 1000 * (time.perf_counter() - start)


def peak_resident_gb() -> float | None:
    """Of this process so far, mapped pages included."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
