#pragma once
// The events of a small update: the rows of its users are taken out, merged and put back. The others are only copied.
#include <algorithm>
#include <cstdint>

#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// A copy that is extended to `size` entries with `fill`.
template <class T>
Buffer<T> resized(const Buffer<T>& values, std::int64_t size, T fill = {}) {
  Buffer<T> copy(size);
  std::fill(std::copy(values.begin(), values.end(), copy.begin()), copy.end(), fill);
  return copy;
}

/// What MergedEvents needs of a model, with empty rows for all users but those with events in `data`.
RecommenderState affected_rows(const RecommenderState& model, const Interactions& data, Run& run);

/// The model without its scorer, and with the rows of the users who have events in `rows` replaced by those. Its ids
/// keep their indices there. The trend and the global bias stay, and the range of the values can only widen.
RecommenderState splice_rows(const RecommenderState& model, const Interactions& rows, Run& run);

}  // namespace parlearn::detail
