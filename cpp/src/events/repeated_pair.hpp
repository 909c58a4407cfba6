#pragma once
#include <stdexcept>

namespace parlearn::detail {

/// What sort_into_rows throws.
class RepeatedPair : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace parlearn::detail
