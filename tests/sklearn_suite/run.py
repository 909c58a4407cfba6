"""Run scikit-learn's installed tests on parlearn's classes. Other arguments go to pytest.

A test module that imports, say, ``KMeans`` from scikit-learn gets parlearn's, while scikit-learn's own
modules keep theirs. Only tests that name such an object are run, and the wording of errors is not compared.
The run fails if a test fails that ``expected_failures.txt`` does not list, or if all cases of a listed one
pass.
"""

import argparse
import builtins
import importlib
import inspect
import itertools
import os
import random
import re
import sys
import types
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import sklearn

import parlearn

SKLEARN = Path(sklearn.__file__).parent
TEST_FILES = {
    "cluster": ["k_means", "spectral"],
    "decomposition": ["nmf", "online_lda", "pca", "truncated_svd"],
    "linear_model": ["base", "coordinate_descent", "logistic", "ridge", "sparse_coordinate_descent"],
    "manifold": ["spectral_embedding"],
    "neighbors": ["neighbors"],
    "svm": ["sparse", "svm"],
}
# Each of our objects, by the id of scikit-learn's that it stands in for.
REPLACEMENTS = {
    id(getattr(theirs, name)): getattr(getattr(parlearn, package), name)
    for package in TEST_FILES
    for theirs in [importlib.import_module(f"sklearn.{package}")]
    for name in getattr(parlearn, package).__all__
    if hasattr(theirs, name)
}
OUR_NAMES = re.compile(rf"\b(?:{'|'.join(ours.__name__ for ours in REPLACEMENTS.values())})\b")


class ModuleView(types.ModuleType):
    """One of scikit-learn's modules, with our objects in the place of its own."""

    def __init__(self, module):
        super().__init__(module.__name__)
        self.__wrapped__ = module

    def __getattr__(self, name):
        value = getattr(self.__wrapped__, name)
        if inspect.ismodule(value) and value.__name__.removeprefix("sklearn.") in TEST_FILES:
            return ModuleView(value)
        return REPLACEMENTS.get(id(value), value)


def import_for_tests(name, globals=None, locals=None, fromlist=(), level=0):
    module = importlib.__import__(name, globals, locals, fromlist, level)
    from_a_test = ".tests.test_" in (globals or {}).get("__name__", "")
    return ModuleView(module) if from_a_test and name.startswith("sklearn") else module


def names_our_object(item):
    """Look for our names in a test's parameters, its source, and that of the module's functions it calls."""
    texts, waiting = {}, [item.originalname]
    while waiting:
        name = waiting.pop()
        value = vars(item.module).get(name)
        if name not in texts and getattr(value, "__module__", None) == item.module.__name__:
            texts[name] = inspect.getsource(value) if inspect.isroutine(value) else ""
            waiting += re.findall(r"\w+", texts[name].partition("def ")[2])
    bodies = [text.partition("def ")[2] for text in texts.values()]
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(OUR_NAMES.search(text) for text in [*bodies, *map(repr, parameters)])


def function_of(node_id):
    return node_id.partition("[")[0]


class Suite:
    """The pytest plugin that chooses the cases and counts their outcomes."""

    def __init__(self, cases):
        self.cases = cases
        self.outcomes = defaultdict(Counter)
        self.first_failures = {}
        self.sampled = set()  # functions with cases that were left out

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        by_function = defaultdict(list)
        for item in items:
            if "array_api" not in item.name and "array_namespace" not in item.fixturenames:
                by_function[function_of(item.nodeid)].append(item)
        items.clear()
        for function, cases in by_function.items():
            random.Random(0).shuffle(cases)
            chosen = filter(names_our_object, cases)
            items += itertools.islice(chosen, self.cases)
            if next(chosen, None) is not None:
                self.sampled.add(function)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            self.outcomes[function_of(report.nodeid)][report.outcome] += 1
        if report.failed:
            self.first_failures.setdefault(function_of(report.nodeid), report)


def read_expected_failures():
    """Give the listed functions. Each block of the file is a reason, and then indented test names."""
    lines = Path(__file__).with_name("expected_failures.txt").read_text().splitlines()
    return {line.strip() for line in lines if line.startswith(" ")}


def short_name(function):
    return function.replace("/tests/test_", "/").replace(".py::test_", " ")


def ignore_wording(check):
    return lambda *arguments, match=None, **keywords: check(*arguments, **keywords)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=8, help="the most cases of one test function")
    arguments, for_pytest = parser.parse_known_args()
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    builtins.__import__ = import_for_tests
    pytest.raises, pytest.warns = ignore_wording(pytest.raises), ignore_wording(pytest.warns)
    files = [
        f"{SKLEARN}/{package}/tests/test_{name}.py" for package in TEST_FILES for name in TEST_FILES[package]
    ]
    options = ["-c", os.devnull, f"--rootdir={SKLEARN}", f"--confcutdir={SKLEARN}", "-p", "no:cacheprovider"]
    options += ["-qq", "-rN", "--tb=line", "--show-capture=no", "--no-summary", "--assert=plain"]
    suite = Suite(arguments.cases)
    status = pytest.main([*options, *for_pytest, *files], plugins=[suite])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return status

    expected = read_expected_failures()
    faults = [
        f"Failed: {short_name(function)} ({report.nodeid})\n{report.longreprtext[-600:]}"
        for function, report in suite.first_failures.items()
        if short_name(function) not in expected
    ]
    faults += [
        f"Listed, but passes: {short_name(function)}"
        for function, counts in suite.outcomes.items()
        if short_name(function) in expected and set(counts) == {"passed"} and function not in suite.sampled
    ]
    total = sum(suite.outcomes.values(), Counter())
    print(*faults, f"scikit-learn {sklearn.__version__}: {dict(total)}", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
