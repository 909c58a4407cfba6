#include "decomposition/nmf/entries.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>

#include "core/feature_rows.hpp"
#include "support/random.hpp"

namespace parlearn::detail::nmf {
namespace {

struct RangeTotals {
  Totals totals;
  double missing = 0;
  std::string fault;
};

std::string negative_fault(const FeatureMatrix& matrix, std::int64_t row) {
  std::ostringstream text;
  RowReader(matrix).for_each(row, [&](std::int64_t col, double value) {
    if (!(value < 0) || text.tellp() > 0) return;
    text << "Negative values in data cannot be factorised by NMF: X has " << value << " in row " << row << ", column "
         << col << " (counting from 0)";
  });
  return text.str();
}

RangeTotals add_up_rows(const FeatureMatrix& matrix, std::int64_t begin, std::int64_t end) {
  RowReader reader(matrix);
  RangeTotals range;
  for (std::int64_t row = begin; row < end && range.fault.empty(); ++row) {
    std::int64_t missing = 0;
    std::int64_t nonzeros = 0;
    double sum = 0;
    double squares = 0;
    double least = 0;
    double largest = 0;
    double least_positive = range.totals.least;
    reader.for_each(row, [&](std::int64_t /*col*/, double value) {
      if (std::isnan(value)) {
        ++missing;
        return;
      }
      nonzeros += value > 0 ? 1 : 0;
      sum += value;
      squares += value * value;
      least = std::min(least, value);
      largest = std::max(largest, value);
      least_positive = std::min(least_positive, value > 0 ? value : least_positive);
    });
    if (least < 0) range.fault = negative_fault(matrix, row);
    range.missing += static_cast<double>(missing);
    range.totals.nonzeros += static_cast<double>(nonzeros);
    range.totals.sum += sum;
    range.totals.squares += squares;
    range.totals.least = least_positive;
    range.totals.largest = std::max(range.totals.largest, largest);
  }
  return range;
}

// Calls visit(row, reader) for each row, in parallel.
template <class Visit>
void read_rows(const FeatureMatrix& matrix, Run& run, const Visit& visit) {
  run.for_ranges(matrix.rows(), feature_grain(matrix), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(matrix);
    for (std::int64_t row = begin; row < end; ++row) visit(row, reader);
  });
}

MissingIndices missing_in_row(std::int64_t row, RowReader& reader, const std::vector<HeldEntry>& held) {
  MissingIndices missing_indices;
  auto next = held.begin();
  reader.for_each(row, [&](std::int64_t col, double value) {
    if (!std::isnan(value)) return;
    for (; next != held.end() && next->col < col; ++next) missing_indices.add(next->col);
    missing_indices.add(col);
  });
  for (; next != held.end(); ++next) missing_indices.add(next->col);
  return missing_indices;
}

}  // namespace

Totals check_entries(const FeatureMatrix& matrix, Run& run) {
  check_features_allowing_nan(matrix, "X", run);
  const std::int64_t grain = feature_grain(matrix);
  std::vector<RangeTotals> ranges((matrix.rows() / grain) + 1);
  run.for_ranges(matrix.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    ranges[begin / grain] = add_up_rows(matrix, begin, end);
  });
  Totals totals;
  totals.observed = static_cast<double>(matrix.rows() * matrix.cols());
  for (const RangeTotals& range : ranges) {
    if (!range.fault.empty()) throw std::invalid_argument(range.fault);
    totals.observed -= range.missing;
    totals.nonzeros += range.totals.nonzeros;
    totals.sum += range.totals.sum;
    totals.squares += range.totals.squares;
    totals.largest = std::max(totals.largest, range.totals.largest);
    totals.least = std::min(totals.least, range.totals.least);
    totals.has_missing = totals.has_missing || range.missing > 0;
  }
  return totals;
}

void MissingIndices::add(std::int64_t place) {
  const auto number = static_cast<std::int32_t>(place / kWordBits);
  if (words_.empty() || words_.back().number != number) words_.push_back({number, 0});
  words_.back().bits |= 1U << (place % kWordBits);
  ++count_;
}

bool MissingIndices::has(std::int64_t place) const {
  const std::int64_t number = place / kWordBits;
  const auto word = std::partition_point(words_.begin(), words_.end(), [=](Word each) { return each.number < number; });
  return word != words_.end() && word->number == number && ((word->bits >> (place % kWordBits)) & 1U) != 0;
}

HeldOut hold_out(const FeatureMatrix& checked, const Totals& totals, std::uint64_t seed, Run& run) {
  constexpr double kEnough = 2e5;
  const double log_kept = std::log1p(-std::min(0.1, kEnough / totals.observed));
  HeldOut held(checked.rows());
  read_rows(checked, run, [&](std::int64_t row, RowReader& reader) {
    Random random(seed, Stream::kHoldOut, row);
    const auto skip = [&] { return std::floor(std::log(1 - random.uniform()) / log_kept); };
    double next = skip();
    const auto take = [&](double value) {
      if (!std::isnan(value)) held[row].push_back({static_cast<std::int32_t>(next), value});
      next += 1 + skip();
    };
    reader.for_each(row, [&](std::int64_t col, double value) {
      while (next <= static_cast<double>(col)) take(next == static_cast<double>(col) ? value : 0);
    });
    while (next < static_cast<double>(checked.cols())) take(0);
  });
  return held;
}

Entries::Entries(const FeatureMatrix& checked, const Totals& totals, Run& run, const HeldOut* held)
    : source_(checked), totals_(totals), matrix_(checked) {
  if (!totals.has_missing) return;
  const std::int64_t stored = stored_before(checked, checked.rows());
  const bool is_float = matrix_.holds_floats();
  require_memory(static_cast<double>(stored) * (is_float ? 5 : 9), "a copy of X without its NaN");
  if (is_float) {
    floats_ = Buffer<float>(stored);
  } else {
    doubles_ = Buffer<double>(stored);
  }
  missing_indices_[kW].resize(checked.rows());
  const std::vector<HeldEntry> none;
  read_rows(checked, run, [&](std::int64_t row, RowReader& reader) {
    missing_indices_[kW][row] = missing_in_row(row, reader, held != nullptr ? (*held)[row] : none);
  });
  for (std::int64_t row = 0; held != nullptr && row < checked.rows(); ++row) {
    for (const HeldEntry& entry : (*held)[row]) {
      totals_.observed -= 1;
      totals_.sum -= entry.value;
      totals_.squares -= entry.value * entry.value;
    }
  }
  totals_.sum = std::max(totals_.sum, 0.0);
  totals_.squares = std::max(totals_.squares, 0.0);
  impute_missing(false, run);
}

void Entries::index_columns(Run& run) {
  if (!totals_.has_missing) {
    matrix_.keep_columns(run);
    return;
  }
  // Here a word's number is its row's.
  std::vector<std::vector<MissingIndices::Word>> bands(1 + (matrix_.cols() / MissingIndices::kWordBits));
  for (std::int32_t row = 0; row < matrix_.rows(); ++row) {
    for (const MissingIndices::Word& word : missing_indices_[kW][row].words())
      bands[word.number].push_back({row, word.bits});
  }
  missing_indices_[kH].resize(matrix_.cols());
  run.for_each(static_cast<std::int64_t>(bands.size()), [&](std::int64_t band, int /*thread*/) {
    for (const MissingIndices::Word& word : bands[band]) {
      MissingIndices::each_bit({static_cast<std::int32_t>(band), word.bits},
                               [&](std::int64_t col) { missing_indices_[kH][col].add(word.number); });
    }
  });
}

void Entries::impute_missing(bool with_means, Run& run) {
  if (!totals_.has_missing) return;
  std::vector<double> fillers = with_means ? matrix_.moments({}, run).means : std::vector<double>(matrix_.cols());
  for (std::int64_t col = 0; with_means && col < matrix_.cols(); ++col) {
    const std::int64_t observed = std::max<std::int64_t>(1, matrix_.rows() - missing_indices_[kH][col].count());
    fillers[col] *= static_cast<double>(matrix_.rows()) / static_cast<double>(observed);
  }
  matrix_ = DataMatrix(floats_.empty() ? write_copy(fillers, doubles_, run) : write_copy(fillers, floats_, run));
}

template <class Real>
FeatureMatrix Entries::write_copy(const std::vector<double>& fillers, Buffer<Real>& copy, Run& run) const {
  const auto* sparse = std::get_if<SparseView>(&source_.view());
  read_rows(source_, run, [&](std::int64_t row, RowReader& reader) {
    const MissingIndices& missing_indices = missing_indices_[kW][row];
    if (sparse == nullptr) {
      Real* values = copy.data() + (row * source_.cols());
      reader.for_each(row, [&](std::int64_t col, double value) { values[col] = static_cast<Real>(value); });
      missing_indices.each_missing([&](std::int64_t col) { values[col] = static_cast<Real>(fillers[col]); });
      return;
    }
    for (std::int64_t at = sparse->offsets[row]; at < sparse->offsets[row + 1]; ++at) {
      const std::int64_t col = sparse->indices[at];
      copy[at] = static_cast<Real>(missing_indices.has(col) ? fillers[col] : sparse->values[at]);
    }
  });
  if (sparse == nullptr) return MatrixView<const Real>(copy.data(), source_.rows(), source_.cols());
  return SparseView{sparse->rows, sparse->cols, sparse->offsets, sparse->indices, copy};
}

}  // namespace parlearn::detail::nmf
