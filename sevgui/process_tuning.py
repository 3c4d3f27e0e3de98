"""Settings that affect the whole interpreter: garbage collection and the thread switch interval.

Only the commands and the window apply them. Importing sevgui as a library changes nothing.
"""

import atexit
import gc
import sys

GC_INTERVAL_MS = 200  # between the window's calls of collect_garbage
_COMMAND_GC_THRESHOLD = 500_000
_WINDOW_SWITCH_INTERVAL_S = 0.0002
_MAX_YOUNG_OBJECTS = 2000
_PARTIAL_COLLECTIONS_PER_FULL_COLLECTION = 500


def tune_for_command() -> None:
    """Skip most garbage collection during imports and at exit: it takes a quarter of a short command."""
    gc.set_threshold(_COMMAND_GC_THRESHOLD)
    atexit.register(gc.freeze)


def tune_for_window() -> None:
    """Shorten the thread switch interval and disable automatic garbage collection.

    The caller must then call `collect_garbage` on the GUI thread every GC_INTERVAL_MS.
    """
    # Qt calls into Python for each cell it paints, and must not wait the default 5 ms each time for a job to
    # release the GIL.
    sys.setswitchinterval(_WINDOW_SWITCH_INTERVAL_S)
    # Automatic collection could run in a job's thread and destroy a Qt object there.
    gc.disable()


def collect_garbage() -> None:
    """Run a garbage collection on the calling thread, if enough new objects have accumulated."""
    young_object_count, _, partial_collection_count = gc.get_count()
    if young_object_count > _MAX_YOUNG_OBJECTS:
        # At least both younger generations; otherwise generation 1 grows until collecting it stalls the GUI.
        gc.collect(2 if partial_collection_count > _PARTIAL_COLLECTIONS_PER_FULL_COLLECTION else 1)


def freeze_loaded_objects() -> None:
    """Exempt all existing objects from garbage collection: traversing the libraries would stall the GUI."""
    gc.freeze()
