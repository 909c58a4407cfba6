"""The declarations in the public headers, read as text.

It knows the plain C++ that those headers use. Comments, layout, bodies, parameter names, private members and
``detail`` are no part of the interface. The order of fields is, since an aggregate is initialised by it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

_HEADERS = Path(__file__).resolve().parents[2] / "cpp" / "include" / "parlearn"
_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?\*/|^#[^\n]*|\[\[.*?\]\]|("(?:\\.|[^"\\])*"|[\w.]+|::|->|\S)', re.S | re.M
)
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_ACCESS = ("public", "protected", "private")


class _Group(tuple["Token", ...]):
    """A pair of brackets, with the tokens between them."""


Token = str | _Group
Tokens = list[Token]


def describe_cpp() -> dict[str, list[str]]:
    interface: dict[str, list[str]] = {}
    for header in sorted(_HEADERS.glob("*.hpp")):
        text = header.read_text(encoding="utf-8")
        exported = re.findall(r'#include "(.*)"' + ("" if header.stem == "parlearn" else ".*export"), text)
        interface[f"#include <parlearn/{header.name}>"] = [f"includes {name}" for name in exported]
        for subject, details in describe_header(text).items():
            interface.setdefault(subject, []).extend(details)
    return interface


def describe_header(text: str) -> dict[str, list[str]]:
    interface: dict[str, list[str]] = {}
    _describe_scope(_nest(token for token in _TOKEN.findall(text) if token), "", True, interface)
    return interface


def _nest(tokens: Iterator[str], closer: str = "") -> Tokens:
    nested: Tokens = []
    for token in tokens:
        if token == closer:
            break
        closing = _CLOSERS.get(token)
        nested.append(_Group([token, *_nest(tokens, closing), closing]) if closing else token)
    return nested


def _is_group(token: Token, opener: str) -> bool:
    return isinstance(token, _Group) and token[0] == opener


def _spell(tokens: Tokens) -> str:
    text = ""
    for token in tokens:
        word = _spell(list(token)) if isinstance(token, _Group) else token
        spaced = re.fullmatch(r"[\w>&*)]\w|[,=].|.=", text[-1:] + word[0])
        text += " " + word if spaced else word
    return text


def _split(tokens: Tokens, separator: str) -> list[Tokens]:
    """Split outside a template's angle brackets."""
    parts: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "<") - (token == ">")
        if token == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _parameters_at(tokens: Tokens) -> int | None:
    """Find the parameters: the first parentheses outside angle brackets and before any initialiser."""
    if "operator" in tokens:
        start = tokens.index("operator") + 2
        return next(at for at in range(start, len(tokens)) if _is_group(tokens[at], "("))
    depth = 0
    for at, token in enumerate(tokens):
        depth += (token == "<") - (token == ">")
        if depth == 0 and (token == "=" or _is_group(token, "(")):
            return None if token == "=" else at
    return None


def _statements(tokens: Tokens, public: bool) -> Iterator[Tokens]:
    """Give the public declarations of a scope, without functions' bodies."""
    statement: Tokens = []
    for token in tokens:
        is_body = _is_group(token, "{") and _parameters_at(statement) is not None
        if token == ":" and len(statement) == 1 and statement[0] in _ACCESS:
            public, statement = statement[0] == "public", []
        elif token == ";" or is_body or (_is_group(token, "{") and statement[:1] == ["namespace"]):
            if public and statement:
                yield statement if token == ";" or is_body else [*statement, token]
            statement = []
        else:
            statement.append(token)


def _describe_scope(tokens: Tokens, scope: str, public: bool, interface: dict[str, list[str]]) -> list[str]:
    """Add a scope's declarations to ``interface``, and give its fields."""
    fields: list[str] = []
    for statement in _statements(tokens, public):
        *head, last = statement
        keywords = [at for at, token in enumerate(head) if token in ("namespace", "class", "struct", "enum")]
        if (at := _parameters_at(statement)) is not None:
            subject, defaults = _describe_function(statement, at)
            if "detail::" not in subject:
                interface[f"{scope}: {subject}"] = defaults
        elif keywords and _is_group(last, "{"):
            _describe_block(head, keywords[-1], list(last[1:-1]), scope, interface)
        elif {"using", "static", "constexpr"} & set(head):
            interface[f"{scope}: {_spell(statement)}"] = []
        elif not keywords:  # not a forward declaration
            fields.append(f"{len(fields) + 1}: {_spell(statement)}")
    return fields


def _describe_block(head: Tokens, at: int, body: Tokens, scope: str, interface: dict[str, list[str]]) -> None:
    name, *bases = _split(head[at + 1 :], ":")
    inner = f"{scope}::{_spell(name)}".removeprefix("::")
    if "detail" in inner.split("::"):
        return
    if "enum" in head:
        values = filter(None, _split(body, ","))
        details = [f"{place}: {_spell(value)}" for place, value in enumerate(values, 1)]
    else:
        details = _describe_scope(body, inner, head[at] != "class", interface)
    if head[at] != "namespace":
        details = [f"is a {_spell(base)}" for base in bases] + details
        interface[f"{inner}: {_spell(head[: at + 1])}"] = details
    elif details:
        interface[f"{inner}: variables"] = details


def _describe_function(statement: Tokens, at: int) -> tuple[str, list[str]]:
    required, optional = [], []
    for place, parameter in enumerate(filter(None, _split(list(statement[at][1:-1]), ",")), 1):
        declared, *default = _split(parameter, "=")
        kind = re.sub(r"(?<!^const) \w+$", "", _spell(declared))
        if default:
            optional.append(f"{place}: {kind} = {_spell(default[0])}")
        else:
            required.append(kind)
    head = [token for token in statement[:at] if token != "inline"]
    qualifiers = _spell(_split(statement[at + 1 :], ":")[0]).removesuffix("= default")
    return f"{_spell(head)}({', '.join(required)}) {qualifiers}".strip(), optional
