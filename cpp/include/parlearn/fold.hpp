#pragma once
#include "parlearn/feature_matrix.hpp"

namespace parlearn {

/// One split of cross-validation, as row numbers, which may repeat.
struct Fold {
  IndexSpan train;
  IndexSpan test;
};

}  // namespace parlearn
