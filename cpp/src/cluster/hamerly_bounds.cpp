// Hamerly's algorithm (2010). Its single lower bound falls by the largest drift of any centre, so a few fast-moving
// centres would invalidate it for every row. Distances to those centres are therefore computed directly, and the bound
// falls only by the largest drift among the rest.
#include <algorithm>
#include <array>
#include <numeric>

#include "cluster/bounds.hpp"
#include "cluster/quantized_centers.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

using kernels::kBlockRows;

constexpr std::int64_t kMaxRange = 4096;
constexpr std::int64_t kMinRowsToQuantize = 512;  // fewer do not repay the extra block of undecided rows

class HamerlyBounds final : public Bounds {
 public:
  HamerlyBounds(const Points& points, Run& run) : Bounds(points, run), lower_(points.rows()) {}

  [[nodiscard]] const char* name() const override { return "hamerly"; }

  void invalidate(std::int64_t row) override {
    upper_[row] = kNoBound;
    lower_[row] = 0;
  }

  void assign(const Centers& centers, std::int32_t* labels) override {
    list_.slots = centers.active_slots();
    const bool has_bounds = update_drifts(centers);
    is_quantized_ = quantized_.set(list_, points_.cols(), scan_.frame());
    if (has_bounds) {
      choose_fast_centers(centers);
      update_separations(centers);
    }
    // Long enough that the rows which fail their bounds fill whole blocks.
    const std::int64_t grain = std::min(kMaxRange * 4, 16 * scan_.grain(list_.size()));
    run_.for_ranges(points_.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t first = begin; first < end; first += kMaxRange) {
        const RowList range{nullptr, first, std::min(kMaxRange, end - first)};
        has_bounds ? reassign(range, labels, thread) : scan_fully(range, labels, thread);
      }
    });
  }

 private:
  // Chooses how many of the fastest centres to scan directly, by minimizing the expected work. A row is scanned in full
  // once the gap between its bounds closes, so a drift d costs d / gap of a scan. The gaps are sampled.
  void choose_fast_centers(const Centers& centers) {
    std::vector<std::int32_t> order = list_.slots;
    std::stable_sort(order.begin(), order.end(), [&](auto left, auto right) { return drifts_[left] > drifts_[right]; });
    const auto count = static_cast<double>(order.size());
    const double overhead = 40 + (300 / static_cast<double>(points_.cols() + 3));  // of reading a row, in centres
    std::int64_t n_fast = 0;
    if (count > overhead / 2) {
      const std::array<float, kBlockRows> gaps = sample_gaps();
      const float median_drift = drifts_[order[order.size() / 2]];
      double least = std::numeric_limits<double>::infinity();
      for (std::int64_t size = 0; 2 * size <= list_.size(); size += kernels::kTileRows * (1 + (size / 48))) {
        const float loss = drifts_[order[size]] + median_drift;
        double failing = 0;
        for (const float gap : gaps) failing += loss < gap ? loss / gap : 1;
        const double cost = (size > 0 ? overhead + size : 0) + (failing / kBlockRows * (overhead + count));
        if (cost >= least) continue;
        least = cost;
        n_fast = size;
      }
    }
    others_drift_ = drifts_[order[n_fast]];
    fast_centers_.slots.assign(order.begin(), order.begin() + n_fast);
    if (n_fast > 0) scan_.prepare(centers, fast_centers_);
  }

  std::array<float, kBlockRows> sample_gaps() {
    std::array<std::int32_t, kBlockRows> rows{};
    for (std::int64_t at = 0; at < kBlockRows; ++at) rows[at] = at * points_.rows() / kBlockRows;
    CenterScan::Scratch& scratch = scan_.scratch(0);
    scan_.bound(points_.dense(), {rows.data(), 0, kBlockRows}, list_, scratch);
    std::array<float, kBlockRows> gaps{};
    for (std::int64_t at = 0; at < kBlockRows; ++at) gaps[at] = scratch.nearest.others[at] - scratch.nearest.any[at];
    return gaps;
  }

  // A bound on the distance from the block's row `at` to the listed centres other than `slot`.
  static float distance_to_others(std::int32_t slot, const CenterList& list, const kernels::NearestTwo& nearest,
                                  std::int64_t at) {
    return list.slots[nearest.place[at]] == slot ? nearest.others[at] : nearest.any[at];
  }

  void update_separations(const Centers& centers) {
    separations_.resize(centers.slots());
    const kernels::DenseRows rows = dense_rows(centers.view());
    run_.for_ranges(centers.slots(), scan_.grain(list_.size()), [&](std::int64_t begin, std::int64_t end, int thread) {
      CenterScan::Scratch& scratch = scan_.scratch(thread);
      for (std::int64_t first = begin; first < end; first += kBlockRows) {
        const RowList block{nullptr, first, std::min(kBlockRows, end - first)};
        scan_.bound(rows, block, list_, scratch);
        for (std::int64_t at = 0; at < block.count; ++at) {
          separations_[first + at] = {own_drifts_[first + at],
                                      distance_to_others(first + at, list_, scratch.nearest, at), kNoBound, 0};
        }
        if (fast_centers_.slots.empty()) continue;
        scan_.bound(rows, block, fast_centers_, scratch);
        for (std::int64_t at = 0; at < block.count; ++at) {
          separations_[first + at].to_movers = distance_to_others(first + at, fast_centers_, scratch.nearest, at);
        }
      }
    });
  }

  void reassign(const RowList& range, std::int32_t* labels, int thread) {
    std::array<std::int32_t, kMaxRange + 1> failed;
    std::array<std::int32_t, kMaxRange + 1> unverified;
    const kernels::HamerlyRows rows{labels, upper_.data(), lower_.data(), separations_.data(), others_drift_};
    auto [n_failed, n_unverified] = kernels::active().centers->update_hamerly_bounds(rows, range.first, range.count,
                                                                                     failed.data(), unverified.data());
    CenterScan::Scratch& scratch = scan_.scratch(thread);
    for (std::int64_t first = 0; first < n_unverified && !run_.stopping(thread); first += kBlockRows) {
      const RowList block{&unverified[first], 0, std::min(kBlockRows, n_unverified - first)};
      scan_.bound(points_.dense(), block, fast_centers_, scratch);
      for (std::int64_t at = 0; at < block.count; ++at) {
        const std::int32_t row = block.ids[at];
        lower_[row] = std::min(lower_[row], distance_to_others(labels[row], fast_centers_, scratch.nearest, at));
        failed[n_failed] = row;
        n_failed += upper_[row] < lower_[row] ? 0 : 1;
      }
    }
    scan_fully({failed.data(), 0, n_failed}, labels, thread);
  }

  void scan_fully(const RowList& rows, std::int32_t* labels, int thread) {
    if (!is_quantized_ || rows.count < kMinRowsToQuantize) return scan_in_floats(rows, labels, thread);
    // Quantization leaves some rows undecided. If they are many, the rest go straight to float32.
    CenterScan::Scratch& scratch = scan_.scratch(thread);
    std::array<std::int32_t, kMaxRange + 1> undecided;
    std::int64_t n_undecided = 0;
    std::int64_t first = 0;
    for (; first < rows.count && 4 * n_undecided <= first && !run_.stopping(thread); first += kBlockRows) {
      const RowList block = part_of(rows, first, first + kBlockRows);
      scan_.bound(block, quantized_.view(), scratch);
      store_results(block, scratch.nearest, labels);
      for (std::int64_t at = 0; at < block.count; ++at) {
        undecided[n_undecided] = static_cast<std::int32_t>(row_at(block, at));
        n_undecided += scratch.nearest.upper[at] < scratch.nearest.others[at] ? 0 : 1;
      }
    }
    for (; first < rows.count; ++first) undecided[n_undecided++] = static_cast<std::int32_t>(row_at(rows, first));
    scan_in_floats({undecided.data(), 0, n_undecided}, labels, thread);
  }

  void scan_in_floats(const RowList& rows, std::int32_t* labels, int thread) {
    CenterScan::Scratch& scratch = scan_.scratch(thread);
    for (std::int64_t first = 0; first < rows.count && !run_.stopping(thread); first += kBlockRows) {
      const RowList block = part_of(rows, first, first + kBlockRows);
      scan_.find_nearest(block, list_, scratch);
      store_results(block, scratch.nearest, labels);
    }
  }

  void store_results(const RowList& block, const kernels::NearestTwo& nearest, std::int32_t* labels) {
    for (std::int64_t at = 0; at < block.count; ++at) {
      const std::int64_t row = row_at(block, at);
      labels[row] = list_.slots[nearest.place[at]];
      upper_[row] = nearest.upper[at];
      lower_[row] = nearest.others[at];
    }
  }

  Buffer<float> lower_;  // on each row's distance to every centre but its own
  QuantizedCenters quantized_;
  bool is_quantized_ = false;
  CenterList fast_centers_;
  float others_drift_ = 0;
  std::vector<kernels::CenterSeparation> separations_;
};

}  // namespace

std::unique_ptr<Bounds> make_hamerly_bounds(const Points& points, Run& run) {
  return std::make_unique<HamerlyBounds>(points, run);
}

}  // namespace parlearn::detail
