"""Keeping every core in use when OpenMP binds its threads. Importing this module does it.

With binding on, a runtime pins the thread that loads it to one core. The next runtime to load (scikit-learn
has its own) then takes that core for the whole machine, and threads that start later inherit it.
"""

import importlib
import os

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")


def _unpin_calling_thread() -> None:
    """Give this thread the cores of every loaded runtime's places, which are those the process began with."""
    import ctypes

    from threadpoolctl import ThreadpoolController

    cores = os.sched_getaffinity(0)
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = library.dynlib
        for place in range(runtime.omp_get_num_places()):
            numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, numbers)
            cores.update(numbers)
    os.sched_setaffinity(0, cores)


if hasattr(os, "sched_setaffinity") and any(name in os.environ for name in _BINDING_VARIABLES):
    _unpin_calling_thread()
    for _module in ("parlearn._core", "sklearn"):
        importlib.import_module(_module)
        _unpin_calling_thread()
