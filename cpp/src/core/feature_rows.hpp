#pragma once
// Checking and reading a caller's FeatureMatrix, whatever its storage.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument, with `name` and the first bad place. Rows and columns then fit 32 bits.
void check_features(const FeatureMatrix& matrix, const std::string& name, Run& run);

/// The same, for features that a model with `n_features` is to score.
void check_features(const FeatureMatrix& matrix, std::int64_t n_features, const std::string& name, Run& run);

/// How many values the rows before this one store.
std::int64_t stored_before(const FeatureMatrix& matrix, std::int64_t row);

/// How many rows make a task of about a millisecond, at `cost` operations for each stored value.
std::int64_t feature_grain(const FeatureMatrix& matrix, std::int64_t cost = 1);

/// Reads the rows of a checked matrix. Each thread needs its own.
class RowReader {
 public:
  explicit RowReader(const FeatureMatrix& matrix) : matrix_(matrix) {}

  /// Calls visit(column, value as a double) once for each stored column, in ascending order.
  template <class Visit>
  void for_each(std::int64_t row, const Visit& visit) {
    if (const auto* floats = std::get_if<MatrixView<const float>>(&matrix_.view())) {
      for (std::int64_t col = 0; col < floats->cols(); ++col) visit(col, double{(*floats)(row, col)});
    } else if (const auto* doubles = std::get_if<MatrixView<const double>>(&matrix_.view())) {
      for (std::int64_t col = 0; col < doubles->cols(); ++col) visit(col, (*doubles)(row, col));
    } else {
      read_sparse(row);
      for (const auto& [col, value] : entries_) visit(col, value);
    }
  }

 private:
  void read_sparse(std::int64_t row);

  const FeatureMatrix& matrix_;
  std::vector<std::pair<std::int64_t, double>> entries_;
};

/// As check_features, but lets NaN pass.
void check_features_allowing_nan(const FeatureMatrix& matrix, const std::string& name, Run& run);

/// As check_features, but no value may be negative.
void check_distances(const FeatureMatrix& matrix, const std::string& name, Run& run);

}  // namespace parlearn::detail
