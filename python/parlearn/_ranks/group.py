"""The ranks of a communicator, as the Python side of a collective call sees them."""

from __future__ import annotations

import atexit
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support.messages import Message, Option, deferred_warnings, message_of, warn
from .mpi import import_mpi

_T = TypeVar("_T")
_AT_EXIT = "the end of the program"
_CALL_MISMATCH = (
    "the collective call must be the same"  # what the core says when a rank did not get into a call
)


class Allgather(Protocol):
    """`Group.allgather`, or `allgather_local`: the same code then serves one process or several ranks."""

    def __call__(self, value: _T, /) -> list[_T]: ...


def allgather_local(value: _T) -> list[_T]:
    """Stand in for an allgather when there is one process."""
    return [value]


class _RankStatus(NamedTuple):
    """What each rank contributes to a synchronisation: the call that it is in, and a value or a failure."""

    call: str
    value: Any = None
    failure: tuple[type[BaseException], Message] | None = None
    is_last: bool = False


class Group:
    """A communicator whose collectives exchange each rank's status, so that a failure is raised on all."""

    def __init__(self, core: _core.Group) -> None:
        self._core = core
        self.rank = core.rank
        self.size = core.size
        self._call: str | None = None
        self._shared_failure: BaseException | None = None  # a failure in this call, of which all ranks know
        self._received: list[bytes] = []  # the pickled statuses of this call's latest synchronisation

    @contextmanager
    def collective_scope(self, call: str) -> Iterator[None]:
        """Run a block on every rank. If it raises on one, it raises on all, with that rank's message."""
        if self._call is not None:
            yield
            return
        self._call, self._received = call, []
        try:
            yield
            self._synchronize(_RankStatus(call, is_last=True))
        except BaseException as error:
            if self._shared_failure is not None:
                raise self._shared_failure from None  # as it came, whatever was added on the way here
            if any(
                status.failure or status.is_last or status.call != call for status in self._last_statuses()
            ):
                raise  # Ctrl-C during a synchronisation after which the others left
            statuses = self._allgather_status(
                _RankStatus(call, failure=(_common_type(error), message_of(error)))
            )
            # The core passes on a Python exception, such as Ctrl-C, as a RuntimeError, and knows nothing of
            # one that came before its call. The rank that failed knows better.
            for rank, status in enumerate(statuses):
                is_relayed = type(error) is RuntimeError and str(error).startswith(f"rank {rank}: ")
                if (
                    status.failure
                    and _CALL_MISMATCH not in status.failure[1]
                    and (is_relayed or _CALL_MISMATCH in str(error))
                ):
                    raise status.failure[0](Message(f"rank {rank}: ", status.failure[1])) from None
            raise
        finally:
            self._call = self._shared_failure = None

    def allgather(self, value: _T) -> list[_T]:
        """Return every rank's small value. Call it within `collective_scope`."""
        assert self._call is not None
        return [status.value for status in self._synchronize(_RankStatus(self._call, value))]

    def require_same(self, values: dict[str, Any]) -> None:
        """Refuse, by its name, an argument that differs between ranks."""
        everyone = self.allgather(values)
        for name in everyone[0]:
            require_equal(name, {rank: theirs.get(name) for rank, theirs in enumerate(everyone)})

    def alltoallv(self, values: NDArray[Any], counts: Sequence[int]) -> tuple[NDArray[Any], list[int]]:
        """Send each rank its count of a vector. Give what arrives, and how much is from each rank."""
        data, sizes = values.view(np.uint8), [count * values.itemsize for count in counts]
        data, sizes = self.enter_core().exchange(data, sizes)
        return data.view(values.dtype), [size // values.itemsize for size in sizes]

    def alltoall_objects(self, values: Sequence[_T]) -> list[_T]:
        """Send each rank its own value, and return those that arrive."""
        pickles = [pickle.dumps(value) for value in values]
        data, sizes = self.alltoallv(np.frombuffer(b"".join(pickles), np.uint8), list(map(len, pickles)))
        return [pickle.loads(part.data) for part in np.split(data, np.cumsum(sizes)[:-1])]

    @contextmanager
    def merging_warnings(self) -> Iterator[None]:
        """Have rank 0 give the warnings of all ranks, each once. Use it within `collective_scope`."""
        with deferred_warnings() as held:
            yield
        messages = dict.fromkeys(message for own in self.allgather(held) for message in own)
        for message in messages if self.rank == 0 else ():
            warn(message)

    def enter_core(self) -> _core.Group:
        """Return the argument for one collective call of ``_core``, once all ranks are known to make it."""
        self.allgather(None)
        return self._core

    def finalize(self) -> None:
        """At exit, fail the other ranks' collective calls until they are exiting too."""
        while any(status.call != _AT_EXIT for status in self._allgather_status(_RankStatus(_AT_EXIT))):
            pass

    def _synchronize(self, own: _RankStatus) -> list[_RankStatus]:
        """Allgather the statuses. Raise if a rank has failed, or is in another call."""
        statuses = self._allgather_status(own)
        for rank, status in enumerate(statuses):
            if status.failure:
                self._shared_failure = status.failure[0](Message(f"rank {rank}: ", status.failure[1]))
                raise self._shared_failure
        for rank, status in enumerate(statuses):
            if status.call != own.call:
                self._shared_failure = RuntimeError(
                    f"Every rank must call {own.call}, but rank {rank} is at {status.call}."
                )
                raise self._shared_failure
        if any(status.is_last != own.is_last for status in statuses):
            self._shared_failure = RuntimeError(
                f"The ranks are out of step in {own.call}: give all the same arguments."
            )
            raise self._shared_failure
        return statuses

    def _allgather_status(self, status: _RankStatus) -> list[_RankStatus]:
        self._received = []
        self._core.gather(pickle.dumps(status), self._received)
        return self._last_statuses()

    def _last_statuses(self) -> list[_RankStatus]:
        return [pickle.loads(status) for status in self._received]


def require_equal(what: str, by_rank: dict[int, Any]) -> None:
    """Refuse values that were gathered from some ranks, unless all are equal."""
    (first, expected), *others = by_rank.items()
    for rank, found in others:
        if found != expected:
            raise ValueError(
                Message(
                    Option.bare(what) if what.isidentifier() else what,
                    f" must be the same on every rank, but it is {expected!r} on rank {first} "
                    f"and {found!r} on rank {rank}.",
                )
            )


def _common_type(error: BaseException) -> type[BaseException]:
    """The nearest of the error's types that every rank has, and that a message alone can make."""
    return next(
        kind
        for kind in type(error).__mro__
        if kind.__module__ in ("builtins", "parlearn")
        and issubclass(kind, BaseException)
        and not issubclass(kind, UnicodeError)
    )


_groups: list[Group] = []  # in the order of their making, which ranks share


@cache
def _attribute_key() -> Any:
    """The key under which a communicator keeps its group, until it is freed."""
    mpi, _ = import_mpi()
    process = os.getpid()

    @atexit.register
    def finalize_all() -> None:
        # After an uncaught exception, `-m mpi4py` aborts the job, but only once this has returned. Leaving
        # would wait for ever on a rank that is blocked in another communicator.
        will_abort = "mpi4py.run" in sys.modules and hasattr(sys, "last_value")
        if os.getpid() == process and not mpi.Is_finalized() and not will_abort:
            for group in _groups:
                group.finalize()

    return mpi.Comm.Create_keyval(delete_fn=lambda _comm, _key, group: _groups.remove(group))


def group_of(comm: Any) -> Group:
    """Return the group of an mpi4py communicator. The first call for a communicator is collective."""
    mpi, ours = import_mpi()
    if not isinstance(comm, mpi.Intracomm) or not comm:
        raise TypeError(f"comm must be an mpi4py intracommunicator, such as MPI.COMM_WORLD, not {comm!r}.")
    group: Group | None = comm.Get_attr(_attribute_key())
    if group is None:
        group = Group(_core.Group(ours.transport_of(comm.py2f())))
        comm.Set_attr(_attribute_key(), group)
        _groups.append(group)
    return group
