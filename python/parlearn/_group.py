"""The ranks of a communicator, as the Python side of a collective call sees them."""

from __future__ import annotations

import atexit
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

from . import _core
from ._mpi_support import import_mpi

_T = TypeVar("_T")
_LEAVING = "the end of the program"


class _Card(NamedTuple):
    """What a rank brings to a meeting."""

    call: str
    value: Any = None
    failure: tuple[type[BaseException], str] | None = None


class Group:
    """The ranks meet at every step, so that one rank's failure is raised on all and none is left waiting."""

    def __init__(self, core: _core.Group) -> None:
        self._core = core
        self.rank = core.rank
        self.size = core.size
        self._call: str | None = None
        self._all_know = False  # of a failure in this call

    @contextmanager
    def together(self, call: str) -> Iterator[None]:
        """Run a block on every rank. If it raises on one, it raises on all, with that rank's message."""
        if self._call is not None:
            yield
            return
        self._call, self._all_know = call, False
        try:
            yield
            self.gather(None)
        except BaseException as error:
            if not self._all_know:
                self._show(_Card(call, failure=(_common_type(error), str(error))))
            raise
        finally:
            self._call = None

    def gather(self, value: _T) -> list[_T]:
        """Give every rank's small value. Call it within `together`."""
        assert self._call is not None
        cards = self._show(_Card(self._call, value))
        self._all_know = any(card.failure or card.call != self._call for card in cards)
        for rank, card in enumerate(cards):
            if card.failure:
                raise card.failure[0](f"rank {rank}: {card.failure[1]}")
        for rank, card in enumerate(cards):
            if card.call != self._call:
                raise RuntimeError(f"Every rank must call {self._call}, but rank {rank} is at {card.call}.")
        return [card.value for card in cards]

    def enter_core(self) -> _core.Group:
        """Give the argument for one collective call of ``_core``, once all ranks are known to make it.

        Work out the call's other arguments first, since nothing may fail between this and the call.
        """
        self.gather(None)
        return self._core

    def leave(self) -> None:
        """Answer the others' calls with a refusal, until all are leaving too."""
        while any(card.call != _LEAVING for card in self._show(_Card(_LEAVING))):
            pass

    def _show(self, card: _Card) -> list[_Card]:
        return [pickle.loads(other) for other in self._core.gather("a Python call", pickle.dumps(card))]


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
    def leave_all() -> None:
        if os.getpid() == process and not mpi.Is_finalized():
            for group in _groups:
                group.leave()

    return mpi.Comm.Create_keyval(delete_fn=lambda _comm, _key, group: _groups.remove(group))


def group_of(comm: Any) -> Group:
    """Give the group of an mpi4py communicator. The first call for a communicator is collective."""
    mpi, ours = import_mpi()
    if not isinstance(comm, mpi.Intracomm) or not comm:
        raise TypeError(f"comm must be an mpi4py intracommunicator, such as MPI.COMM_WORLD, not {comm!r}.")
    group: Group | None = comm.Get_attr(_attribute_key())
    if group is None:
        group = Group(_core.Group(ours.transport_of(comm.py2f())))
        comm.Set_attr(_attribute_key(), group)
        _groups.append(group)
    return group
