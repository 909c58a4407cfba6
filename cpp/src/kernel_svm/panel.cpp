#include "kernel_svm/panel.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"
#include "kernels/dual_api.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

// |x|^2 + |y|^2 - 2 x.y loses about this many roundings of the RBF kernel, where gamma |x|^2 is this large.
constexpr double kMaxCancellation = 1e4;

}  // namespace

const kernels::KernelSvmKernels& svm_kernels() { return *kernels::active().dual->kernel_svm; }

double self_kernel(const KernelFunction& function, double norm) {
  const double affine = (function.gamma * norm) + function.coef0;
  if (function.kind == KernelKind::kPolynomial) return std::pow(affine, function.degree);
  if (function.kind == KernelKind::kSigmoid) return std::tanh(affine);
  return function.kind == KernelKind::kRbf ? 1 : norm;
}

template <class Real>
void Panel<Real>::clear(const WorkingRows<Real>& rows, Ids ids, std::int64_t n_lanes) {
  width_ = (n_lanes + kLine - 1) / kLine * kLine;
  std::int64_t depth = rows.n_features;
  if (rows.is_sparse()) {
    if (slots_.empty()) slots_ = Buffer<std::int32_t>(rows.n_features);
    for (const std::int32_t col : used_columns_) slots_[col] = 0;
    used_columns_.clear();
    for (const std::int32_t id : ids) {
      rows.for_each(id, [&](std::int64_t col, Real /*value*/) {
        if (slots_[col] != 0) return;
        used_columns_.push_back(static_cast<std::int32_t>(col));
        slots_[col] = static_cast<std::int32_t>(used_columns_.size());
      });
    }
    depth = static_cast<std::int64_t>(used_columns_.size()) + 1;
  }
  if (values_.size() < depth * width_) {
    values_ = Buffer<Real>(depth * width_);
  } else {
    std::fill_n(values_.data(), depth * width_, Real{0});
  }
  norms_.fill(0);
}

template <class Real>
void Panel<Real>::pack(const WorkingRows<Real>& rows, Ids ids) {
  clear(rows, ids, ids.size());
  source_ = &rows;
  ids_.assign(ids.begin(), ids.end());
  for (std::int64_t lane = 0; lane < ids.size(); ++lane) norms_[lane] = rows.norms[ids[lane]];
  if (rows.is_sparse()) {
    for (std::int64_t lane = 0; lane < ids.size(); ++lane) {
      rows.for_each(ids[lane], [&](std::int64_t col, Real value) { values_[(slots_[col] * width_) + lane] = value; });
    }
    return;
  }
  constexpr std::int64_t kColumnsInBlock = 64;  // their part of the panel stays in the first-level cache
  for (std::int64_t begin = 0; begin < rows.n_features; begin += kColumnsInBlock) {
    const std::int64_t end = std::min(rows.n_features, begin + kColumnsInBlock);
    for (std::int64_t lane = 0; lane < ids.size(); ++lane) {
      const Real* row = rows.values.data() + (ids[lane] * rows.n_features);
      for (std::int64_t col = begin; col < end; ++col) values_[(col * width_) + lane] = row[col];
    }
  }
}

template <class Real>
void Panel<Real>::pack_sum(const WorkingRows<Real>& rows, Ids ids, const double* weights) {
  clear(rows, ids, 1);
  for (std::int64_t at = 0; at < ids.size(); ++at) {
    rows.for_each(ids[at], [&](std::int64_t col, Real value) {
      values_[(rows.is_sparse() ? slots_[col] : col) * width_] += static_cast<Real>(weights[at] * value);
    });
  }
}

template <class Real>
void Panel<Real>::evaluate(const KernelFunction& function, const WorkingRows<Real>& rows, Ids ids, Tile& tile) const {
  const kernels::KernelTile<Real> work{rows.values.data(),
                                       rows.offsets.data(),
                                       rows.columns.data(),
                                       rows.norms.data(),
                                       rows.n_features,
                                       ids.data(),
                                       ids.size(),
                                       values_.data(),
                                       slots_.data(),
                                       norms_.data(),
                                       width_,
                                       tile.values.data()};
  tile_kernels<Real>().multiply(work);
  if (function.kind == KernelKind::kRbf && function.gamma * rows.largest_norm > kMaxCancellation) {
    apply_rbf_far_out(function, rows, work);
  } else {
    tile_kernels<Real>().apply(work, function);
  }
}

// For rows that are far from the centre, measures the distances that matter by their differences.
template <class Real>
void Panel<Real>::apply_rbf_far_out(const KernelFunction& function, const WorkingRows<Real>& rows,
                                    kernels::KernelTile<Real> tile) const {
  constexpr double kNegligibleExponent = 50;
  constexpr double kRoundingBound = 1e-12;  // of a dot product, over the squared norms
  const std::int32_t* const end = tile.ids + tile.count;
  for (tile.count = 1; tile.ids != end; ++tile.ids, tile.out += width_) {
    const double norm = rows.norms[*tile.ids];
    if (function.gamma * norm <= kMaxCancellation) {
      tile_kernels<Real>().apply(tile, function);
      continue;
    }
    for (std::size_t lane = 0; lane < ids_.size(); ++lane) {
      const double least = ((1 - kRoundingBound) * (norm + norms_[lane])) - (2 * tile.out[lane]);
      tile.out[lane] =
          function.gamma * least > kNegligibleExponent
              ? 0
              : static_cast<Real>(std::exp(-function.gamma * rows.squared_distance(*tile.ids, *source_, ids_[lane])));
    }
  }
}

template class Panel<float>;
template class Panel<double>;

}  // namespace parlearn::detail::kernel_svm
