"""Sparing the garbage collector work that cannot pay."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python 3.12 freezes a few hundred objects itself. A call of gc.freeze() takes thousands.
FROZEN_BY_PYTHON = 1000


@contextmanager
def long_lived() -> Iterator[None]:
    """Make objects that will last, as imports do, without searching them for garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves everything to the oldest generation unread, but would undo a user's freeze.
        if gc.get_freeze_count() < FROZEN_BY_PYTHON:
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
