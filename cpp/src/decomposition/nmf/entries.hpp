#pragma once
// The matrix that is factorised: its checks, and the entries that it lacks.
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/memory.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail::nmf {

/// Indexes whatever W and H each have one of. H is kept transposed, so both have a row for each line of X:
/// a line is a row of X for W, and a column of X for H.
enum Side : std::uint8_t { kW, kH };

/// Over the observed entries.
struct Totals {
  double observed = 0;
  double nonzeros = 0;
  double sum = 0;
  double squares = 0;
  double largest = 0;
  double least = std::numeric_limits<double>::infinity();  ///< Of those above 0.
  bool has_missing = false;

  [[nodiscard]] double mean() const { return observed > 0 ? sum / observed : 0; }
};

/// Throws std::invalid_argument, naming the first bad entry, on bad features or a negative value. NaN passes.
Totals check_entries(const FeatureMatrix& matrix, Run& run);

/// The indices of the missing entries in one row or column, as a sparse bit set.
class MissingIndices {
 public:
  static constexpr std::int64_t kWordBits = 32;
  struct Word {
    std::int32_t number;
    std::uint32_t bits;
  };

  /// Indices must be added in ascending order.
  void add(std::int64_t place);
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] bool has(std::int64_t place) const;
  [[nodiscard]] const std::vector<Word>& words() const { return words_; }

  template <class Visit>
  void each_missing(const Visit& visit) const {
    for (const Word& word : words_) each_bit(word, visit);
  }
  template <class Visit>
  void each_observed(std::int64_t length, const Visit& visit) const {
    auto next = words_.begin();
    for (std::int32_t number = 0; number * kWordBits < length; ++number) {
      const std::int64_t left = length - (number * kWordBits);
      std::uint32_t bits = left < kWordBits ? (1U << left) - 1 : ~0U;
      if (next != words_.end() && next->number == number) bits &= ~(next++)->bits;
      each_bit({number, bits}, visit);
    }
  }
  template <class Visit>
  static void each_bit(Word word, const Visit& visit) {
    for (; word.bits != 0; word.bits &= word.bits - 1) visit((word.number * kWordBits) + __builtin_ctz(word.bits));
  }

 private:
  std::vector<Word> words_;  // those with a bit set
  std::int64_t count_ = 0;
};

struct HeldEntry {
  std::int32_t col;
  double value;
};
/// For each row, in ascending order of column.
using HeldOut = std::vector<std::vector<HeldEntry>>;

/// A random tenth of the observed entries, or less of a large matrix.
HeldOut hold_out(const FeatureMatrix& checked, const Totals& totals, std::uint64_t seed, Run& run);

/// A checked matrix, ready for products. One with missing entries is copied, with 0 in their places.
class Entries {
 public:
  /// Entries that are `held` count as missing entries.
  Entries(const FeatureMatrix& checked, const Totals& totals, Run& run, const HeldOut* held = nullptr);

  /// Prepares for updates of H.
  void index_columns(Run& run);
  /// Puts each column's mean, or else 0, in its missing entries. It needs index_columns.
  void impute_missing(bool with_means, Run& run);

  [[nodiscard]] const DataMatrix& matrix() const { return matrix_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] std::int64_t lines(Side side) const { return side == kW ? matrix_.rows() : matrix_.cols(); }
  /// For each line, if the matrix has any.
  [[nodiscard]] const std::vector<MissingIndices>& missing_indices(Side side) const { return missing_indices_[side]; }

 private:
  template <class Real>
  FeatureMatrix write_copy(const std::vector<double>& fillers, Buffer<Real>& copy, Run& run) const;

  FeatureMatrix source_;
  Totals totals_;
  std::array<std::vector<MissingIndices>, 2> missing_indices_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  DataMatrix matrix_;
};

}  // namespace parlearn::detail::nmf
