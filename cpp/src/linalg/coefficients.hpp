#pragma once
#include <cstdint>
#include <vector>

#include "parlearn/views.hpp"

namespace parlearn::detail {

/// A contiguous matrix of a model that somebody else owns, and may change between calls, as Python's users do.
/// It is in float64, in float32, or in both. With both, the float32 values are the ones that may have changed: an entry
/// is its float64 value only while that rounds to its float32 one.
struct Coefficients {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  const double* doubles = nullptr;
  const float* floats = nullptr;

  /// The entry at this distance from the first.
  double operator[](std::int64_t at) const {
    const bool is_precise = floats == nullptr || (doubles != nullptr && static_cast<float>(doubles[at]) == floats[at]);
    return is_precise ? doubles[at] : floats[at];
  }

  /// Rows [begin, end): in place if they are stored so, and otherwise in `scratch`.
  MatrixView<const double> read(std::int64_t begin, std::int64_t end, std::vector<double>& scratch) const;
  MatrixView<const float> read(std::int64_t begin, std::int64_t end, std::vector<float>& scratch) const;
};

}  // namespace parlearn::detail
