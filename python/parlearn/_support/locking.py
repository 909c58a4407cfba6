"""Updates of one estimator from several threads take turns, so that none is lost."""

import os
import threading
from weakref import WeakValueDictionary


class _Locks:
    """A lock for each estimator that is being trained. Kept here, since an estimator must pickle."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._guard = threading.Lock()
        self._by_id: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()

    def of(self, estimator: object) -> "threading.RLock":
        with self._guard:
            return self._by_id.setdefault(id(estimator), threading.RLock())


_locks = _Locks()
os.register_at_fork(after_in_child=_locks.reset)  # the threads that hold them stay behind
training_lock = _locks.of
