#include "kernel_svm/kernel_matrix.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernel_svm/row_cache.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr double kCachedEntryCost = 0.5;
constexpr double kCyclesInTask = 2e5;
// Writing an entry to the cache, or gathering one from it, takes a few cycles. So rows that cost less than this are
// kept only once they have proved to change often.
constexpr double kCostlyEntry = 8;
constexpr int kMovesBeforeKeeping = 3;

template <class T>
Span<const T> part_of(Span<const T> whole, std::int64_t begin, std::int64_t most) {
  return {whole.data() + begin, std::min(most, whole.size() - begin)};
}

// A multiple of `step` items that is worth a thread.
std::int64_t grain_of(double cycles_each, std::int64_t step) {
  return step * (1 + static_cast<std::int64_t>(kCyclesInTask / (1 + (cycles_each * static_cast<double>(step)))));
}

template <class Real>
class ComputedKernel final : public KernelMatrix {
 public:
  ComputedKernel(const WorkingRows<Real>& rows, const KernelFunction& function, double cache_bytes, Run& run)
      : rows_(rows), function_(function), run_(run), cache_(cache_bytes), panels_(run.threads()) {}

  [[nodiscard]] double diagonal(std::int32_t id) const override { return self_kernel(function_, rows_.norms[id]); }

  [[nodiscard]] double entry_cost() const override {
    constexpr double kCostOfFunction = 24;  // in multiplications
    const double n_stored = static_cast<double>(rows_.values.size()) / static_cast<double>(rows_.size());
    return (kCostOfFunction + ((rows_.is_sparse() ? 2 : 1) * n_stored)) / Panel<Real>::kLine;
  }

  void set_active(Ids ids) override {
    active_ = ids;
    cache_.reset(ids.size());
  }

  void fill_block(Ids places, MatrixView<double> block) override {
    std::vector<std::int32_t> cached;
    std::vector<std::int32_t> missing;
    std::vector<std::int32_t> missing_ids;
    for (std::int32_t at = 0; at < places.size(); ++at) {
      const bool is_read = is_costly() && cache_.peek(places[at]) != nullptr;
      (is_read ? cached : missing).push_back(at);
      if (!is_read) missing_ids.push_back(active_[places[at]]);
    }
    const auto n_cached = static_cast<std::int64_t>(cached.size());
    run_.for_ranges(n_cached, grain_of(4.0 * places.size(), 8), [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t at = begin; at < end; ++at) {
        const Real* row = cache_.peek(places[cached[at]]);
        double* out = block.row(cached[at]);
        for (std::int64_t col = 0; col < places.size(); ++col) out[col] = row[places[col]];
      }
      for (const std::int32_t row : missing) {
        for (std::int64_t at = begin; at < end; ++at) block(row, cached[at]) = block(cached[at], row);
      }
    });
    fill_missing(missing, missing_ids, block);
  }

  double update(const std::vector<CoefChange>& changes, double* gradient) override {
    cache_.start_round();
    std::vector<const Real*> cached_rows;
    std::vector<double> cached_weights;
    std::vector<CoefChange> missing;
    for (const CoefChange& change : changes) {
      if (const Real* row = cache_.use(change.place)) {
        cached_rows.push_back(row);
        cached_weights.push_back(-change.amount);
      } else {
        missing.push_back(change);
      }
    }
    const auto n_cached = static_cast<std::int64_t>(cached_rows.size());
    constexpr std::int64_t kLongRead = 1024;  // shorter pieces of a row defeat the prefetcher
    const std::int64_t length = n_cached == 0 ? 0 : (active_.size() + 7) / 8 * 8;
    run_.for_ranges(length, grain_of(kCachedEntryCost * n_cached, kLongRead),
                    [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                      tile_kernels<Real>().add_rows(cached_rows.data(), cached_weights.data(), n_cached, begin, end,
                                                    gradient);
                    });

    // Rows to keep come first. The linear kernel adds up the others at the cost of one.
    const auto is_worth_keeping = [&](const CoefChange& change) {
      if (is_linear()) return is_costly() && change.is_free;
      return is_costly() || (change.is_free && change.n_earlier >= kMovesBeforeKeeping);
    };
    std::stable_partition(missing.begin(), missing.end(), is_worth_keeping);
    std::vector<std::int32_t> ids;
    std::vector<double> weights;
    std::vector<Real*> kept;
    for (const CoefChange& change : missing) {
      ids.push_back(active_[change.place]);
      weights.push_back(-change.amount);
      if (Real* room = is_worth_keeping(change) ? cache_.insert(change.place) : nullptr) kept.push_back(room);
    }
    add_and_keep(active_, ids, weights.data(), kept, gradient);
    const auto n_computed = static_cast<double>(is_linear() ? kept.size() + Panel<Real>::kLine : ids.size());
    return ((kCachedEntryCost * n_cached) + (entry_cost() * n_computed)) * static_cast<double>(active_.size());
  }

  void add_products(Ids targets, Ids sources, const double* weights, double* sums) override {
    add_and_keep(targets, sources, weights, {}, sums);
  }

 private:
  static constexpr std::int64_t kLanes = Panel<Real>::kMaxLanes;

  [[nodiscard]] bool is_costly() const { return entry_cost() >= kCostlyEntry; }
  [[nodiscard]] bool is_linear() const { return function_.kind == KernelKind::kLinear; }

  // Computes the block's lower triangle among the rows that are not cached, and mirrors it.
  void fill_missing(const std::vector<std::int32_t>& places, Ids ids, MatrixView<double> block) {
    const std::int64_t grain = grain_of(entry_cost() * static_cast<double>(ids.size()) / 2, kLanes);
    run_.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      Panel<Real>& panel = panels_[thread];
      typename Panel<Real>::Tile tile;
      for (std::int64_t first_lane = begin; first_lane < end; first_lane += kLanes) {
        const Ids lanes = part_of(ids, first_lane, kLanes);
        const std::int32_t* lane_places = places.data() + first_lane;
        panel.pack(rows_, lanes);
        for (std::int64_t first = first_lane; first < ids.size(); first += kTileRows) {
          const Ids some = part_of(ids, first, kTileRows);
          panel.evaluate(function_, rows_, some, tile);
          for (std::int64_t row = 0; row < some.size(); ++row) {
            const Real* values = tile.values.data() + (row * panel.width());
            double* out = block.row(places[first + row]);
            for (std::int64_t lane = 0; lane < lanes.size(); ++lane) out[lane_places[lane]] = values[lane];
          }
          for (std::int64_t lane = 0; lane < lanes.size(); ++lane) {
            const Real* values = tile.values.data() + lane;
            double* out = block.row(lane_places[lane]);
            for (std::int64_t row = 0; row < some.size(); ++row) out[places[first + row]] = values[row * panel.width()];
          }
        }
      }
    });
  }

  // As add_products, and writes the kernel rows of the first sources to `kept`.
  void add_and_keep(Ids targets, Ids sources, const double* weights, Span<Real* const> kept, double* sums) {
    const std::int64_t n_apart = is_linear() ? kept.size() : sources.size();
    for (std::int64_t first = 0; first < n_apart; first += kLanes) {
      const std::int64_t n_lanes = std::min(kLanes, n_apart - first);
      panels_[0].pack(rows_, part_of(sources, first, n_lanes));
      add_panel(targets, {weights + first, n_lanes}, part_of(kept, std::min(first, kept.size()), n_lanes), sums);
    }
    if (n_apart == sources.size()) return;
    const double one = 1;
    panels_[0].pack_sum(rows_, part_of(sources, n_apart, sources.size()), weights + n_apart);
    add_panel(targets, {&one, 1}, {}, sums);
  }

  void add_panel(Ids targets, Span<const double> weights, Span<Real* const> kept, double* sums) {
    const Panel<Real>& panel = panels_[0];
    const std::int64_t width = panel.width();
    std::array<double, kLanes> padded_weights{};
    std::copy(weights.begin(), weights.end(), padded_weights.begin());
    const std::int64_t grain = grain_of(entry_cost() * static_cast<double>(width), kTileRows);
    run_.for_ranges(targets.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      typename Panel<Real>::Tile tile;
      for (std::int64_t first = begin; first < end; first += kTileRows) {
        const Ids some = part_of(targets, first, kTileRows);
        for (Real* row : kept) {
          for (std::int64_t at = 0; at < some.size(); at += Panel<Real>::kLine) __builtin_prefetch(row + first + at, 1);
        }
        panel.evaluate(function_, rows_, some, tile);
        tile_kernels<Real>().add_dots(tile.values.data(), some.size(), width, padded_weights.data(), sums + first);
        for (std::int64_t lane = 0; lane < kept.size(); ++lane) {
          Real* out = kept[lane] + first;
          for (std::int64_t row = 0; row < some.size(); ++row) out[row] = tile.values[(row * width) + lane];
        }
      }
    });
  }

  const WorkingRows<Real>& rows_;
  KernelFunction function_;
  Run& run_;
  Ids active_;
  RowCache<Real> cache_;
  std::vector<Panel<Real>> panels_;  // for each thread
};

template <class Real>
class PrecomputedKernel final : public KernelMatrix {
 public:
  PrecomputedKernel(MatrixView<const Real> matrix, Run& run) : matrix_(matrix), run_(run) {}

  [[nodiscard]] double diagonal(std::int32_t id) const override { return matrix_(id, id); }
  [[nodiscard]] double entry_cost() const override { return 2; }
  void set_active(Ids ids) override { active_ = ids; }

  void fill_block(Ids places, MatrixView<double> block) override {
    const std::int64_t grain = grain_of(4.0 * places.size(), 1);
    run_.for_ranges(places.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        const Real* values = matrix_.row(active_[places[row]]);
        for (std::int64_t col = 0; col < places.size(); ++col) block(row, col) = values[active_[places[col]]];
      }
    });
  }

  double update(const std::vector<CoefChange>& changes, double* gradient) override {
    std::vector<std::int32_t> ids;
    std::vector<double> weights;
    for (const CoefChange& change : changes) {
      ids.push_back(active_[change.place]);
      weights.push_back(-change.amount);
    }
    add_products(active_, ids, weights.data(), gradient);
    return entry_cost() * static_cast<double>(ids.size()) * static_cast<double>(active_.size());
  }

  void add_products(Ids targets, Ids sources, const double* weights, double* sums) override {
    const std::int64_t grain = grain_of(entry_cost() * static_cast<double>(sources.size()), 1024);
    run_.for_ranges(targets.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t source = 0; source < sources.size(); ++source) {
        const Real* values = matrix_.row(sources[source]);
        const double weight = weights[source];
        for (std::int64_t at = begin; at < end; ++at) sums[at] += weight * values[targets[at]];
      }
    });
  }

 private:
  MatrixView<const Real> matrix_;
  Run& run_;
  Ids active_;
};

}  // namespace

template <class Real>
std::unique_ptr<KernelMatrix> computed_kernel(const WorkingRows<Real>& rows, const KernelFunction& function,
                                              double cache_bytes, Run& run) {
  return std::make_unique<ComputedKernel<Real>>(rows, function, cache_bytes, run);
}

template std::unique_ptr<KernelMatrix> computed_kernel(const WorkingRows<float>&, const KernelFunction&, double, Run&);
template std::unique_ptr<KernelMatrix> computed_kernel(const WorkingRows<double>&, const KernelFunction&, double, Run&);

std::unique_ptr<KernelMatrix> precomputed_kernel(const FeatureMatrix& matrix, Run& run) {
  if (const auto* floats = std::get_if<MatrixView<const float>>(&matrix.view())) {
    return std::make_unique<PrecomputedKernel<float>>(*floats, run);
  }
  return std::make_unique<PrecomputedKernel<double>>(std::get<MatrixView<const double>>(matrix.view()), run);
}

}  // namespace parlearn::detail::kernel_svm
