"""Spelling the options that a message names as the flags of the running command."""

import argparse
import shlex

from .._support.messages import Hint, Message, Option
from .arguments import make_parser

# Options whose flag is neither --<name> nor --<name>-column, and is not stored under the option's name.
_RENAMED = {
    "at": "--split-at",
    "by": "--split",
    "event_weights": "--event-weight",
    "n_clusters": "-k",
    "n_factors": "--factors",
    "n_jobs": "--threads",
    "n_neighbors": "--neighbors",
    "random_state": "--seed",
}
_NEGATED = {"exclude_seen": "include_seen"}


def in_flags(message: Message, command: str | None) -> str:
    """Return a message's text. An option for which the command has no flag keeps Python's spelling."""
    actions = _actions_of(command)

    def spell(part: str | Option | Hint) -> str:
        if isinstance(part, Hint):
            flag = _flag(part.option, actions)
            return "" if flag is None else part.lead + flag
        return part if isinstance(part, str) else _flag(part, actions) or str(part)

    return "".join(map(spell, message.parts))


def _actions_of(command: str | None) -> list[argparse.Action]:
    if command is None:
        return []
    commands = next(each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction))
    return [action for action in commands.choices[command]._actions if action.option_strings]


def _flag(option: Option, actions: list[argparse.Action]) -> str | None:
    """Return what to type for an option, with any value."""
    name, value = option.name, option.value
    if name in _NEGATED:
        name, value = _NEGATED[name], None if value is None else not value
    for action in _setting(name, actions):
        flag = action.option_strings[0]
        if value is None:
            return flag
        if not isinstance(value, bool):
            if action.nargs != 0:
                # Standing alone, a value with a leading dash would pass for a flag.
                return flag + ("=" if str(value).startswith("-") else " ") + shlex.quote(str(value))
        elif isinstance(action, argparse.BooleanOptionalAction):
            return action.option_strings[not value]
        elif action.const is value:
            return flag
    return None


def _setting(name: str, actions: list[argparse.Action]) -> list[argparse.Action]:
    """Find the flags that set an option. There may be two, as with --value-column and --no-value."""
    flag = _RENAMED.get(name, "--" + name.replace("_", "-"))
    by_flag = {each: action.dest for action in actions for each in action.option_strings}
    dest = by_flag.get(f"{flag}-column") or by_flag.get(flag, name)
    return [action for action in actions if action.dest == dest]
