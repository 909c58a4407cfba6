"""The module in which a ``_core`` that was built before ``_support`` existed looks for these classes."""

from .._support.messages import Message, Option

__all__ = ["Message", "Option"]
