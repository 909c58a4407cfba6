#pragma once
#include <cstdint>

#include "kernels/divergence_api.hpp"

namespace parlearn::kernels {

/// The most bytes that one coordinate of a tile of rows takes, on any instruction set.
inline constexpr std::int64_t kHalsTileBytes = 512;

/// Lowers w'A w / 2 - (pull - l1)'w over w >= 0 for each row, by sweeps of exact coordinate moves.
/// The five arrays of rows share one stride, and an output may be any of the inputs.
template <class Real>
struct HalsRows {
  const Real* couplings;  ///< size x size, not padded: A_ts / A_tt, and 0 on the diagonal.
  const Real* diagonal;   ///< A_tt.
  const Real* inverses;   ///< 1 / A_tt, or 0.
  Real l1;
  std::int64_t size;
  std::int64_t stride;
  int max_sweeps;
  Real enough;    ///< A tile's sweeps end when one gains less than this share of what the first did.
  Real momentum;  ///< ahead = max(0, result + momentum (result - previous)).
  const Real* pulls;
  const Real* starts;
  const Real* previous;
  Real* results;
  Real* ahead;
};

struct HalsSums {
  double linear;  ///< (pull - l1)'start.
  double gain;    ///< How far the objective fell.
  double ahead;   ///< The sum of its entries.
};

/// Works on rows [begin, end). `scratch` has 2 * size * kHalsTileBytes bytes.
template <class Real>
using HalsSweeps = HalsSums (*)(const HalsRows<Real>& rows, std::int64_t begin, std::int64_t end, Real* scratch);

struct HalsKernels {
  HalsSweeps<float> floats;
  HalsSweeps<double> doubles;
  DivergenceKernels<float> float_divergence;  ///< For NMF's other losses.
  DivergenceKernels<double> double_divergence;
};

}  // namespace parlearn::kernels
