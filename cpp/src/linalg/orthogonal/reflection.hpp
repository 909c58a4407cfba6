#pragma once
// The steps of which orthogonal factorisations are made (Golub and Van Loan, Matrix Computations, section 5.1).
#include <cmath>
#include <cstdint>

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail::orthogonal {

/// Below this, underflow would spoil a sum of squares.
inline constexpr double kMinSquaredNorm = 1e-280;

inline double dot(const double* left, const double* right, std::int64_t length) {
  double product = 0;
  kernels::active().dense->double_dots({left, 0, 1, right, 0, 1, length, &product, 0});
  return product;
}

inline double norm(const double* values, std::int64_t length) { return std::sqrt(dot(values, values, length)); }

inline void add_multiple(double* to, double weight, const double* from, std::int64_t length) {
  kernels::active().dense->add_multiple(to, weight, from, length);
}

/// I - weight v v', where v is 1 followed by `tail`.
struct Reflection {
  double weight = 0;
  const double* tail = nullptr;
  std::int64_t length = 0;

  /// The reflection that moves all of a vector into its head. The tail is overwritten by v's.
  static Reflection onto_head(double& head, double* tail, std::int64_t length) {
    const double square = dot(tail, tail, length);
    if (square < kMinSquaredNorm) return {0, tail, length};
    const double image = -std::copysign(std::sqrt((head * head) + square), head);
    const double scale = 1 / (head - image);
    for (std::int64_t at = 0; at < length; ++at) tail[at] *= scale;
    const double weight = (image - head) / image;
    head = image;
    return {weight, tail, length};
  }

  void apply(double& head, double* other_tail) const {
    const double amount = weight * (head + dot(tail, other_tail, length));
    head -= amount;
    add_multiple(other_tail, -amount, tail, length);
  }
};

/// Turns (kept, lost) into (length, 0).
struct PlaneRotation {
  PlaneRotation(double kept, double lost) {
    const double square = (kept * kept) + (lost * lost);
    length = square > kMinSquaredNorm ? std::sqrt(square) : std::hypot(kept, lost);
    cosine = length > 0 ? kept / length : 1;
    sine = length > 0 ? lost / length : 0;
  }

  void apply(double& first, double& second) const {
    const double old = first;
    first = (cosine * old) + (sine * second);
    second = (cosine * second) - (sine * old);
  }

  double length;
  double cosine;
  double sine;
};

}  // namespace parlearn::detail::orthogonal
