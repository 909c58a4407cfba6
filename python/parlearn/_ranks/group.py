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
from .._support.messages import Message, Option, held_warnings, message_of, warn
from .mpi import import_mpi

_T = TypeVar("_T")
_LEAVING = "the end of the program"
_MISSED = "the collective call must be the same"  # what the core says when a rank did not get into a call


class Gather(Protocol):
    """`Group.gather`, or `alone`: what lets one piece of code judge a column that ranks may share."""

    def __call__(self, value: _T, /) -> list[_T]: ...


def alone(value: _T) -> list[_T]:
    """Gather from a single process."""
    return [value]


class _Card(NamedTuple):
    """What a rank brings to a meeting."""

    call: str
    value: Any = None
    failure: tuple[type[BaseException], Message] | None = None
    is_last: bool = False


class Group:
    """The ranks meet at every step, so that one rank's failure is raised on all and none is left waiting."""

    def __init__(self, core: _core.Group) -> None:
        self._core = core
        self.rank = core.rank
        self.size = core.size
        self._call: str | None = None
        self._known: BaseException | None = None  # a failure in this call, of which all ranks know
        self._heard: list[bytes] = []  # the cards of this call's latest meeting

    @contextmanager
    def together(self, call: str) -> Iterator[None]:
        """Run a block on every rank. If it raises on one, it raises on all, with that rank's message."""
        if self._call is not None:
            yield
            return
        self._call, self._heard = call, []
        try:
            yield
            self._meet(_Card(call, is_last=True))
        except BaseException as error:
            if self._known is not None:
                raise self._known from None  # as it came, whatever was added on the way here
            if any(card.failure or card.is_last or card.call != call for card in self._cards()):
                raise  # Ctrl-C during a meeting after which the others left
            cards = self._show(_Card(call, failure=(_common_type(error), message_of(error))))
            # The core passes on a Python exception, such as Ctrl-C, as a RuntimeError, and knows nothing of
            # one that came before its call. The rank that failed knows better.
            for rank, card in enumerate(cards):
                is_relayed = type(error) is RuntimeError and str(error).startswith(f"rank {rank}: ")
                if card.failure and _MISSED not in card.failure[1] and (is_relayed or _MISSED in str(error)):
                    raise card.failure[0](Message(f"rank {rank}: ", card.failure[1])) from None
            raise
        finally:
            self._call = self._known = None

    def gather(self, value: _T) -> list[_T]:
        """Give every rank's small value. Call it within `together`."""
        assert self._call is not None
        return [card.value for card in self._meet(_Card(self._call, value))]

    def require_same(self, values: dict[str, Any]) -> None:
        """Refuse, by its name, an argument that differs between ranks."""
        everyone = self.gather(values)
        for name in everyone[0]:
            require_equal(name, {rank: theirs.get(name) for rank, theirs in enumerate(everyone)})

    def exchange(self, values: NDArray[Any], counts: Sequence[int]) -> tuple[NDArray[Any], list[int]]:
        """Send each rank its count of a vector. Give what arrives, and how much is from each rank."""
        data, sizes = values.view(np.uint8), [count * values.itemsize for count in counts]
        data, sizes = self.enter_core().exchange(data, sizes)
        return data.view(values.dtype), [size // values.itemsize for size in sizes]

    def exchange_objects(self, values: Sequence[_T]) -> list[_T]:
        """Send each rank its own value, and give those that arrive."""
        pickles = [pickle.dumps(value) for value in values]
        data, sizes = self.exchange(np.frombuffer(b"".join(pickles), np.uint8), list(map(len, pickles)))
        return [pickle.loads(part.data) for part in np.split(data, np.cumsum(sizes)[:-1])]

    @contextmanager
    def warning_once(self) -> Iterator[None]:
        """Have rank 0 give the warnings of all ranks, each once. Use it within `together`."""
        with held_warnings() as held:
            yield
        messages = dict.fromkeys(message for own in self.gather(held) for message in own)
        for message in messages if self.rank == 0 else ():
            warn(message)

    def enter_core(self) -> _core.Group:
        """Give the argument for one collective call of ``_core``, once all ranks are known to make it."""
        self.gather(None)
        return self._core

    def leave(self) -> None:
        """Answer the others' calls with a refusal, until all are leaving too."""
        while any(card.call != _LEAVING for card in self._show(_Card(_LEAVING))):
            pass

    def _meet(self, own: _Card) -> list[_Card]:
        """Give every rank's card, or raise what one of them shows."""
        cards = self._show(own)
        for rank, card in enumerate(cards):
            if card.failure:
                self._known = card.failure[0](Message(f"rank {rank}: ", card.failure[1]))
                raise self._known
        for rank, card in enumerate(cards):
            if card.call != own.call:
                self._known = RuntimeError(
                    f"Every rank must call {own.call}, but rank {rank} is at {card.call}."
                )
                raise self._known
        if any(card.is_last != own.is_last for card in cards):
            self._known = RuntimeError(
                f"The ranks are out of step in {own.call}: give all the same arguments."
            )
            raise self._known
        return cards

    def _show(self, card: _Card) -> list[_Card]:
        self._heard = []
        self._core.gather(pickle.dumps(card), self._heard)
        return self._cards()

    def _cards(self) -> list[_Card]:
        return [pickle.loads(card) for card in self._heard]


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
    def leave_all() -> None:
        # After an uncaught exception, `-m mpi4py` aborts the job, but only once this has returned. Leaving
        # would wait for ever on a rank that is blocked in another communicator.
        will_abort = "mpi4py.run" in sys.modules and hasattr(sys, "last_value")
        if os.getpid() == process and not mpi.Is_finalized() and not will_abort:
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
