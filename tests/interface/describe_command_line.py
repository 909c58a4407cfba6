"""The commands, with their flags, choices and defaults."""

import argparse

from parlearn._cli.arguments import make_parser


def describe_command_line() -> dict[str, list[str]]:
    return describe_parser(make_parser())


def describe_parser(parser: argparse.ArgumentParser) -> dict[str, list[str]]:
    interface: dict[str, list[str]] = {}
    required, details = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                interface |= describe_parser(command)
            continue
        names = action.option_strings or [str(action.metavar or action.dest)]
        if action.required:
            required.append(names[-1])
        for name in names:
            details.append(f"{name}: {_usage(action)}")
            details += [f"{name} {choice}" for choice in action.choices or ()]
    return interface | {" ".join([parser.prog, *required]): details}


def _usage(action: argparse.Action) -> str:
    usage = {0: "no value", None: "a value", "?": "perhaps a value"}.get(
        action.nargs, f"{action.nargs} values"
    )
    if isinstance(action, argparse._AppendAction):
        usage += ", repeatable"
    return usage if action.default in (None, argparse.SUPPRESS) else f"{usage}, default {action.default!r}"
