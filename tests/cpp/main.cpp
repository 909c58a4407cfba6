// Runs every test, or those whose names contain the first argument.
#include "check.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an escaping exception rightly fails the run
int main(int argc, char** argv) { return parlearn::test::run_tests(argc > 1 ? argv[1] : ""); }
