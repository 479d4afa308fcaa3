"""Records are many small objects without cycles; frequent garbage collections only walk them."""

import gc
from collections.abc import Callable

_COLLECT_EVERY = 50_000


def collecting_rarely[Result](work: Callable[[], Result]) -> Result:
    """The caller's own setting of the collector holds again as soon as `work` returns."""
    if not 0 < (usual := gc.get_threshold()[0]) < _COLLECT_EVERY:
        return work()
    gc.set_threshold(_COLLECT_EVERY)
    try:
        return work()
    finally:
        gc.set_threshold(usual)
