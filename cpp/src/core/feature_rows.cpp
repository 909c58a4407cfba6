#include "core/feature_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <type_traits>

#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

enum class AllowedValues : std::uint8_t { kFinite, kFiniteOrNan, kDistances };

// Each of these describes the first fault, or is empty.

std::string offsets_fault(const SparseView& sparse) {
  if (sparse.offsets.size() != sparse.rows + 1 || sparse.offsets[0] != 0) {
    return join("needs ", sparse.rows + 1, " offsets (indptr), starting at 0");
  }
  for (std::int64_t row = 0; row < sparse.rows; ++row) {
    if (sparse.offsets[row + 1] < sparse.offsets[row]) return join("has offsets (indptr) that fall at row ", row);
  }
  const bool fits = sparse.offsets[sparse.rows] <= std::min(sparse.indices.size(), sparse.values.size());
  return fits ? "" : "has offsets (indptr) that run past its stored entries";
}

bool is_usable(double value, AllowedValues allowed) {
  if (value < 0 && allowed == AllowedValues::kDistances) return false;
  return std::abs(value) <= kMaxValue || (allowed == AllowedValues::kFiniteOrNan && std::isnan(value));
}

std::string value_fault(double value, std::int64_t row, std::int64_t col) {
  const std::string fault =
      join("has ", std::isnan(value) ? "NaN" : join(value), " in row ", row, ", column ", col, " (counting from 0)");
  if (std::abs(value) <= kMaxValue) return fault + ". Negative values in data cannot be distances";
  return join(fault, "; features must be finite and within +-", kMaxValue);
}

// Is any of the items, read as unsigned bits and masked, above `most`? That must be below 2^(bits - 1). With no early
// exit and no comparison, this compiles to vector code on any processor.
template <class Bits>
bool any_above(const void* items, std::int64_t count, Bits mask, Bits most) {
  Bits signs = 0;
  for (std::int64_t at = 0; at < count; ++at) {
    Bits bits = 0;
    std::memcpy(&bits, static_cast<const Bits*>(items) + at, sizeof bits);
    signs |= (bits & mask) | (most - (bits & mask));
  }
  return signs > ~Bits{0} / 2;
}

// Without the sign bit, floats are ordered as their bits are, with NaN last. This is a fast screen: the caller then
// checks the values one by one.
template <class Real>
bool may_have_bad_value(const Real* values, std::int64_t count, AllowedValues allowed) {
  using Bits = std::conditional_t<std::is_same_v<Real, float>, std::uint32_t, std::uint64_t>;
  const auto rounded_limit = static_cast<Real>(kMaxValue);
  Bits limit = 0;
  std::memcpy(&limit, &rounded_limit, sizeof limit);
  return any_above<Bits>(values, count, allowed == AllowedValues::kDistances ? ~Bits{0} : ~Bits{0} / 2, limit - 1);
}

template <class Index>
bool has_bad_index(const Index* indices, std::int64_t count, std::int64_t cols) {
  using Bits = std::make_unsigned_t<Index>;
  return any_above<Bits>(indices, count, ~Bits{0}, cols - 1);
}

bool may_have_bad_entry(const SparseView& sparse, std::int64_t first, std::int64_t count, AllowedValues allowed) {
  if (count == 0) return false;
  const bool bad_index = sparse.indices.int32s() != nullptr
                             ? has_bad_index(sparse.indices.int32s() + first, count, sparse.cols)
                             : has_bad_index(sparse.indices.int64s() + first, count, sparse.cols);
  return bad_index ||
         (sparse.values.holds_floats() ? may_have_bad_value(sparse.values.floats() + first, count, allowed)
                                       : may_have_bad_value(sparse.values.doubles() + first, count, allowed));
}

template <class Real>
std::string rows_fault(MatrixView<const Real> dense, std::int64_t begin, std::int64_t end, AllowedValues allowed) {
  const bool is_contiguous = dense.stride() == dense.cols();
  if (is_contiguous && !may_have_bad_value(dense.row(begin), (end - begin) * dense.cols(), allowed)) return "";
  for (std::int64_t row = begin; row < end; ++row) {
    if (!may_have_bad_value(dense.row(row), dense.cols(), allowed)) continue;
    for (std::int64_t col = 0; col < dense.cols(); ++col) {
      if (!is_usable(dense(row, col), allowed)) return value_fault(dense(row, col), row, col);
    }
  }
  return "";
}

std::string rows_fault(const SparseView& sparse, std::int64_t begin, std::int64_t end, AllowedValues allowed) {
  if (!may_have_bad_entry(sparse, sparse.offsets[begin], sparse.offsets[end] - sparse.offsets[begin], allowed))
    return "";
  for (std::int64_t row = begin; row < end; ++row) {
    for (std::int64_t at = sparse.offsets[row]; at < sparse.offsets[row + 1]; ++at) {
      const std::int64_t col = sparse.indices[at];
      if (col < 0 || col >= sparse.cols) {
        return join("has the column index ", col, " in row ", row, ", out of range (0 to ", sparse.cols - 1, ")");
      }
      if (!is_usable(sparse.values[at], allowed)) return value_fault(sparse.values[at], row, col);
    }
  }
  return "";
}

std::string first_fault(const FeatureMatrix& matrix, AllowedValues allowed, Run& run) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max() - 1;
  if (std::min(matrix.rows(), matrix.cols()) < 1 || std::max(matrix.rows(), matrix.cols()) > kMost) {
    return join("has ", matrix.rows(), " rows and ", matrix.cols(), " columns; it needs from 1 to ", kMost, " of each");
  }
  if (const auto* sparse = std::get_if<SparseView>(&matrix.view())) {
    if (std::string fault = offsets_fault(*sparse); !fault.empty()) return fault;
  }
  const std::int64_t grain = feature_grain(matrix);
  std::vector<std::string> faults((matrix.rows() / grain) + 1);
  run.for_ranges(matrix.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    faults[begin / grain] =
        std::visit([&](const auto& view) { return rows_fault(view, begin, end, allowed); }, matrix.view());
  });
  const auto found = std::find_if(faults.begin(), faults.end(), [](const auto& fault) { return !fault.empty(); });
  return found == faults.end() ? "" : *found;
}

void check_values(const FeatureMatrix& matrix, AllowedValues allowed, const std::string& name, Run& run) {
  const std::string fault = first_fault(matrix, allowed, run);
  if (!fault.empty()) throw std::invalid_argument(name + " " + fault);
}

}  // namespace

void check_features(const FeatureMatrix& matrix, const std::string& name, Run& run) {
  check_values(matrix, AllowedValues::kFinite, name, run);
}

void check_features_allowing_nan(const FeatureMatrix& matrix, const std::string& name, Run& run) {
  check_values(matrix, AllowedValues::kFiniteOrNan, name, run);
}

void check_distances(const FeatureMatrix& matrix, const std::string& name, Run& run) {
  check_values(matrix, AllowedValues::kDistances, name, run);
}

void check_features(const FeatureMatrix& matrix, std::int64_t n_features, const std::string& name, Run& run) {
  if (matrix.cols() != n_features) {
    throw std::invalid_argument(join(name, " has ", matrix.cols(), " features, but the model has ", n_features));
  }
  check_features(matrix, name, run);
}

std::int64_t stored_before(const FeatureMatrix& matrix, std::int64_t row) {
  const auto* sparse = std::get_if<SparseView>(&matrix.view());
  return sparse != nullptr ? sparse->offsets[row] : row * matrix.cols();
}

std::int64_t feature_grain(const FeatureMatrix& matrix, std::int64_t cost) {
  const std::int64_t row_size = 1 + (stored_before(matrix, matrix.rows()) / std::max<std::int64_t>(1, matrix.rows()));
  return 1 + ((std::int64_t{1} << 19) / row_size / cost);
}

void RowReader::read_sparse(std::int64_t row) {
  const auto& sparse = std::get<SparseView>(matrix_.view());
  const std::int64_t first = sparse.offsets[row];
  entries_.resize(sparse.offsets[row + 1] - first);
  bool ascends = true;
  for (std::size_t at = 0; at < entries_.size(); ++at) {
    entries_[at] = {sparse.indices[first + at], sparse.values[first + at]};
    ascends = ascends && (at == 0 || entries_[at - 1].first < entries_[at].first);
  }
  if (ascends) return;
  std::sort(entries_.begin(), entries_.end());
  std::size_t last = 0;
  for (std::size_t at = 1; at < entries_.size(); ++at) {
    if (entries_[at].first == entries_[last].first) {
      entries_[last].second += entries_[at].second;
    } else {
      entries_[++last] = entries_[at];
    }
  }
  entries_.resize(last + 1);
}

}  // namespace parlearn::detail
