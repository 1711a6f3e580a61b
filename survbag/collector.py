"""Sparing the garbage collector work that cannot pay."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def long_lived() -> Iterator[None]:
    """Make objects that will last, as imports do, without searching them for garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves everything to the oldest generation unread, but would undo a user's freeze.
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
