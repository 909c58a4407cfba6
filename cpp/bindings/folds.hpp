#pragma once
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "parlearn/fold.hpp"

namespace parlearn::bindings {

/// The training rows and the test rows of each fold.
using FoldArrays = std::vector<std::pair<Array<std::int64_t>, Array<std::int64_t>>>;

inline std::vector<Fold> folds_of(const FoldArrays& arrays) {
  std::vector<Fold> folds;
  for (const auto& [train, test] : arrays) folds.push_back({span_of(train), span_of(test)});
  return folds;
}

}  // namespace parlearn::bindings
