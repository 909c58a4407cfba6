"""Pickles from the first release look for ``Interactions`` in this module. Nothing else imports it."""

from .._events.interactions import Interactions

__all__ = ["Interactions"]
