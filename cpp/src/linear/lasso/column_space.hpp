#pragma once
// Coordinate descent needs two things of the centred columns x_j: to add one to a vector v, and to take x_j' S v, where
// S holds the row weights. It keeps v as an *image*: S v itself, or else X' S v over the columns of a Gram matrix.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Where a space keeps a column.
struct ColumnPlace {
  std::int64_t start = 0;
  std::int64_t size = 0;  ///< The values that adding it reads.
  double shift = 0;       ///< Taken from each stored value.
  double mean = 0;        ///< What is left of the mean after that.
};

/// A feature in a working set.
struct Coordinate {
  std::int32_t feature = 0;
  ColumnPlace place;
  double norm = 0;  ///< x' S x, above 0.
  double coef = 0;
  double correlation = 0;  ///< x' S residuals, when it was last taken.
  double step = 0;         ///< Its part of a direction.
};

using CoordinateList = std::vector<Coordinate>;

class ColumnSpace {
 public:
  virtual ~ColumnSpace() = default;

  /// The size of an image.
  [[nodiscard]] virtual std::int64_t length() const = 0;
  [[nodiscard]] virtual ColumnPlace place(std::int32_t feature) const = 0;
  [[nodiscard]] virtual double dot(const ColumnPlace& column, const double* image) const = 0;
  virtual void add(const ColumnPlace& column, double scale, double* image) const = 0;
  /// v' S v, where v is the sum of step * column, and `image` is its image.
  [[nodiscard]] virtual double squared_norm(Span<const Coordinate> columns, const double* image) const = 0;

  /// Sets each column's correlation with the image.
  virtual void correlate(Span<Coordinate> columns, const double* image, Run& run) const;
  /// Writes the image of the sum of step * column.
  void combine(Span<const Coordinate> columns, double* image, Run& run) const;
};

/// The values that a pass over the columns reads.
double stored_in(Span<const Coordinate> columns);

}  // namespace parlearn::detail
