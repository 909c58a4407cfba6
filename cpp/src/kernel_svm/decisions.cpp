#include "kernel_svm/decisions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/feature_rows.hpp"
#include "core/serial_run.hpp"
#include "kernel_svm/trainer.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr std::int64_t kQueriesInTask = Panel<float>::kMaxLanes;

const RowLayout& support_layout(const KernelSVMState& state) {
  return state.layout.get([&] { return choose_layout(state.support_vectors(), state.kernel.kind); });
}

template <class Real>
WorkingRows<Real> copy_support_vectors(const KernelSVMState& state, Run& run) {
  return {state.support_vectors(), first_ids(state.support.size()), support_layout(state), run};
}

// Calls visit(support vector, problem, coefficient) for each coefficient that is not 0.
template <class Visit>
void for_each_coefficient(const KernelSVMState& state, const Visit& visit) {
  for (std::int64_t group = 0, begin = 0; group < state.n_groups(); begin += state.n_support[group++]) {
    for (std::int64_t row = 0; row < state.n_coef_rows(); ++row) {
      const std::int64_t problem = state.problem_of(group, row);
      for (std::int64_t at = begin; at < begin + state.n_support[group]; ++at) {
        if (const double coef = state.coef_row(row)[at]; coef != 0) visit(at, problem, coef);
      }
    }
  }
}

// Scores queries as the lanes of a panel, against which the support vectors stream. Each thread has its own.
template <class Real>
class PanelScorer {
 public:
  // Adds the kernel sums of queries[lanes] to out[places], with at most a panel of them.
  void add(const KernelSVMState& state, const WorkingRows<Real>& vectors, const WorkingRows<Real>& queries, Ids lanes,
           const std::int32_t* places, MatrixView<double> out, Run& run) {
    panel_.pack(queries, lanes);
    const std::int64_t length = (lanes.size() + 7) / 8 * 8;
    sums_.assign(state.n_problems() * length, 0);
    typename Panel<Real>::Tile tile;
    std::array<std::int32_t, kTileRows> ids{};
    std::array<const Real*, kTileRows> rows{};
    std::array<double, kTileRows> weights{};
    for (std::int64_t group = 0, first = 0; group < state.n_groups(); ++group) {
      run.check_interrupt();
      for (const std::int64_t end = first + state.n_support[group]; first < end;) {
        const std::int64_t count = std::min(kTileRows, end - first);
        std::iota(ids.begin(), ids.begin() + count, static_cast<std::int32_t>(first));
        panel_.evaluate(state.kernel, vectors, {ids.data(), count}, tile);
        for (std::int64_t row = 0; row < state.n_coef_rows(); ++row) {
          std::int64_t n_used = 0;
          for (std::int64_t at = 0; at < count; ++at) {
            rows[n_used] = tile.values.data() + (at * panel_.width());
            weights[n_used] = state.coef_row(row)[first + at];
            n_used += weights[n_used] != 0 ? 1 : 0;
          }
          tile_kernels<Real>().add_rows(rows.data(), weights.data(), n_used, 0, length,
                                        sums_.data() + (state.problem_of(group, row) * length));
        }
        first += count;
      }
    }
    for (std::int64_t lane = 0; lane < lanes.size(); ++lane) {
      for (std::int64_t problem = 0; problem < out.cols(); ++problem) {
        out(places[lane], problem) += sums_[(problem * length) + lane];
      }
    }
  }

 private:
  Panel<Real> panel_;
  std::vector<double> sums_;
};

struct QueryScorer {
  // Adds the kernel sums of the rows from `first`. Those that are far larger than any support vector take double.
  void add(const KernelSVMState& state, const FeatureMatrix& features, std::int64_t first, MatrixView<double> out,
           const WorkingRows<float>* float_vectors, Run& run) {
    std::vector<std::int32_t> places = first_ids(out.rows());
    const auto ids_of = [&](std::vector<std::int32_t> ids) {
      for (std::int32_t& id : ids) id += static_cast<std::int32_t>(first);
      return ids;
    };
    if (float_vectors != nullptr) {
      const WorkingRows<float> queries(features, ids_of(places), support_layout(state), run);
      const auto is_large = [&](std::int32_t at) {
        return queries.norms[at] > kFloatNormMargin * float_vectors->largest_norm;
      };
      const auto small = std::partition(places.begin(), places.end(), is_large);
      const std::vector<std::int32_t> lanes(small, places.end());
      places.erase(small, places.end());
      if (!lanes.empty()) floats.add(state, *float_vectors, queries, lanes, lanes.data(), out, run);
    }
    if (places.empty()) return;
    const auto& vectors = state.double_rows.get([&] { return copy_support_vectors<double>(state, run); });
    const WorkingRows<double> queries(features, ids_of(places), support_layout(state), run);
    const std::vector<std::int32_t> lanes = first_ids(queries.size());
    constexpr std::int64_t kLanes = Panel<double>::kMaxLanes;
    for (std::int64_t at = 0; at < queries.size(); at += kLanes) {
      doubles.add(state, vectors, queries, {&lanes[at], std::min(kLanes, queries.size() - at)}, &places[at], out, run);
    }
  }

  PanelScorer<float> floats;
  PanelScorer<double> doubles;
  std::vector<double> decisions;
};

void add_precomputed(const KernelSVMState& state, const FeatureMatrix& kernel, std::int64_t first,
                     MatrixView<double> out) {
  const auto add = [&](const auto& matrix) {
    for (std::int64_t row = 0; row < out.rows(); ++row) {
      const auto* values = matrix.row(first + row);
      for_each_coefficient(state, [&](std::int64_t at, std::int64_t problem, double coef) {
        out(row, problem) += coef * values[state.support[at]];
      });
    }
  };
  const auto* floats = std::get_if<MatrixView<const float>>(&kernel.view());
  floats != nullptr ? add(*floats) : add(std::get<MatrixView<const double>>(kernel.view()));
}

// Many pairs of classes over very wide sparse rows would have weights far larger than their support vectors.
bool scores_by_weights(const KernelSVMState& state) {
  constexpr double kSmallTable = 1 << 24;
  const double size = static_cast<double>(state.n_problems()) * static_cast<double>(state.n_features);
  return state.kernel.kind == KernelKind::kLinear &&
         size <= std::max(kSmallTable, 4 * static_cast<double>(state.vectors.values.size()));
}

[[noreturn]] void refuse_overflow() {
  throw std::invalid_argument("the kernel overflows on some row of X; scale its features as in training");
}

}  // namespace

void require_dense_kernel(const FeatureMatrix& kernel) {
  if (!std::holds_alternative<SparseView>(kernel.view())) return;
  throw std::invalid_argument("a precomputed kernel must be a dense matrix, but X is sparse");
}

// A problem's coefficients add up to 0, so its support vectors may be centred, which keeps an offset from cancelling.
MatrixView<const double> linear_coef(const KernelSVMState& state, Run& run) {
  const Buffer<double>& coef = state.linear_coef.get([&] {
    require_memory(static_cast<double>(state.n_problems()) * static_cast<double>(state.n_features) * sizeof(double),
                   "coef for every pair of classes");
    Buffer<double> weights(state.n_problems() * state.n_features);
    const WorkingRows<double> vectors = copy_support_vectors<double>(state, run);
    for_each_coefficient(state, [&](std::int64_t at, std::int64_t problem, double factor) {
      double* row = weights.data() + (problem * state.n_features);
      vectors.for_each(at, [&](std::int64_t col, double value) { row[col] += factor * value; });
    });
    return weights;
  });
  return {coef.data(), state.n_problems(), state.n_features};
}

std::vector<double> center_projections(const KernelSVMState& state, const RowLayout& layout, Run& run) {
  std::vector<double> center(state.n_features);
  for (std::size_t at = 0; at < layout.center_columns.size(); ++at) {
    center[layout.center_columns[at]] = layout.center_values[at];
  }
  const WorkingRows<double> vectors = copy_support_vectors<double>(state, run);
  std::vector<double> dots(vectors.size());
  for (std::int64_t at = 0; at < vectors.size(); ++at) {
    vectors.for_each(at, [&](std::int64_t col, double value) { dots[at] += value * center[col]; });
  }
  std::vector<double> projections(state.n_problems());
  for_each_coefficient(
      state, [&](std::int64_t at, std::int64_t problem, double coef) { projections[problem] += coef * dots[at]; });
  return projections;
}

void compute_decisions(const KernelSVMState& state, const FeatureMatrix& features, Run& run,
                       const TakeScores<double>& take) {
  check_features(features, state.n_features, "X", run);
  const KernelKind kind = state.kernel.kind;
  if (kind == KernelKind::kPrecomputed) require_dense_kernel(features);
  if (scores_by_weights(state)) {
    const Coefficients coef{state.n_problems(), state.n_features, linear_coef(state, run).data()};
    if (!score_strips({coef, state.intercept}, features, run, take)) refuse_overflow();
    return;
  }
  Span<const double> intercept = state.intercept;
  if (kind == KernelKind::kLinear) {
    intercept = state.centered_intercept.get([&] {
      std::vector<double> sums = center_projections(state, support_layout(state), run);
      for (std::int64_t problem = 0; problem < state.n_problems(); ++problem) sums[problem] += state.intercept[problem];
      return sums;
    });
  }
  const bool computes = kind != KernelKind::kPrecomputed && !state.support.empty();
  const WorkingRows<float>* float_vectors = nullptr;
  if (computes && state.float_suffices) {
    float_vectors = &state.float_rows.get([&] { return copy_support_vectors<float>(state, run); });
    if (!suits_float(state.kernel, float_vectors->largest_norm)) float_vectors = nullptr;
  }
  if (computes && float_vectors == nullptr) {
    state.double_rows.get([&] { return copy_support_vectors<double>(state, run); });
  }

  std::vector<QueryScorer> scorers(run.threads());
  run.for_ranges(features.rows(), kQueriesInTask, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::vector<double>& decisions = scorers[thread].decisions;
    decisions.clear();
    for (std::int64_t row = begin; row < end; ++row)
      decisions.insert(decisions.end(), intercept.begin(), intercept.end());
    const MatrixView<double> out(decisions.data(), end - begin, state.n_problems());
    if (kind == KernelKind::kPrecomputed) add_precomputed(state, features, begin, out);
    if (computes) scorers[thread].add(state, features, begin, out, float_vectors, SerialRun(run, thread).run());
    if (!std::all_of(decisions.begin(), decisions.end(), [](double value) { return std::isfinite(value); })) {
      refuse_overflow();
    }
    take(begin, out);
  });
}

}  // namespace parlearn::detail::kernel_svm
