#pragma once
#include <stdexcept>

// Bad arguments throw std::invalid_argument, and failed system calls std::system_error.

namespace parlearn {

/// RunContext::should_stop returned true.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// The work needs more memory than the process may have. Thrown before allocating it.
class MemoryLimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Training blew up. The message says which option to change.
class DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A model file is truncated, damaged, from a newer release, or not a model file.
class ModelFileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace parlearn
