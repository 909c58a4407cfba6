"""The public interface keeps to its snapshots in tests/interface."""

import argparse
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "interface"))

from describe_command_line import describe_parser
from describe_cpp import describe_header
from describe_python import describe_call, public_modules
from snapshots import DESCRIBERS, additions, breakage, recorded

HEADER = """
namespace parlearn {
namespace detail { struct State { int size; }; }
struct Options {
  int rank = 8;  ///< A comment.
  std::function<bool(int)> stop;
};
class Model {
 public:
  [[nodiscard]] int size() const { return size_; }
 private:
  int size_;
};
Model fit(const Options& options, std::map<int, int> weights = {});
}
"""


@pytest.mark.parametrize("name", DESCRIBERS)
def test_the_interface_is_as_promised(name):
    promised, found = recorded(name), DESCRIBERS[name]()
    if difference := breakage(promised, found) or additions(promised, found):
        pytest.fail(difference, pytrace=False)


def test_public_modules_show_no_internals():
    modules = public_modules()
    submodules = {module.__name__.removeprefix("parlearn.") for module in modules}
    for module in modules:
        assert {name for name in dir(module) if name[0] != "_"} - submodules <= set(module.__all__)


def verdict(promised, found):
    return "broken" if breakage(promised, found) else "added" if additions(promised, found) else "same"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("= 8", "= 9", "broken"),
        ("int rank", "int first;\n int rank", "broken"),
        ("bool(int)", "bool()", "broken"),
        ("size() const", "size()", "broken"),
        (" public:", "", "broken"),
        ("weights = {}", "weights", "broken"),
        ("stop;", "stop;\n int last = 0;", "added"),
        ("weights = {}", "weights = {}, int seed = 0", "added"),
        ("Options& options", "Options &settings", "same"),
        ("int size_;", "long size_;", "same"),
        ("int size;", "", "same"),
        (" { return size_; }", ";", "same"),
    ],
)
def test_changes_to_a_header_are_judged(old, new, expected):
    assert old in HEADER
    assert verdict(describe_header(HEADER), describe_header(HEADER.replace(old, new))) == expected


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda X, y=None, *, tol=2: None, "broken"),
        (lambda X, *, y=None, tol=1: None, "broken"),
        (lambda X, w=None, y=None, *, tol=1: None, "broken"),
        (lambda X, y=None, *, qid, tol=1: None, "broken"),
        (lambda X, y=None, *, seed=0, tol=1: None, "added"),
    ],
)
def test_changes_to_a_signature_are_judged(changed, expected):
    promised, found = (dict([describe_call("fit", f)]) for f in (lambda X, y=None, *, tol=1: None, changed))
    assert verdict(promised, found) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"default": "b"}, "broken"),
        ({"choices": "a"}, "broken"),
        ({"required": True}, "broken"),
        ({"choices": "abc"}, "added"),
    ],
)
def test_changes_to_a_flag_are_judged(change, expected):
    def described(**settings):
        parser = argparse.ArgumentParser("tool")
        parser.add_argument("--mode", **({"choices": "ab", "default": "a"} | settings))
        return describe_parser(parser)

    assert verdict(described(), described(**change)) == expected
