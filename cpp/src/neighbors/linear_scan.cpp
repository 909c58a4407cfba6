// Brute-force search of dense points with no index. A first pass bounds the key of every pair from below. Then each
// query checks its lowest bounds in float64, and all the points that those do not rule out.
#include <cmath>
#include <numeric>

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "neighbors/exact_keys.hpp"
#include "neighbors/searcher.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {
namespace {
namespace linear_scan {

constexpr std::int64_t kBatchValues = 1 << 25;
// These many queries, in chunks of this many columns, stay in the second-level cache.
constexpr std::int64_t kQueryBlock = 48;
constexpr std::int64_t kChunk = 1024;
constexpr float kLargestBound = std::numeric_limits<float>::max();

float rounded_key(double key) { return static_cast<float>(std::min<double>(key, kLargestBound)); }

// Calls visit(row) for each bound that is at most `limit`, which the calls may lower, until one returns false.
template <class Visit>
bool for_bounds_within(Span<const float> bounds, const float& limit, const Visit& visit) {
  constexpr std::int64_t kBlock = 32;
  for (std::int64_t first = 0; first < bounds.size(); first += kBlock) {
    const std::int64_t end = std::min(first + kBlock, bounds.size());
    std::int32_t within = 0;  // counting, with no early exit, compiles to vector code
    for (std::int64_t row = first; row < end; ++row) within += bounds[row] <= limit ? 1 : 0;
    for (std::int64_t row = first; within > 0 && row < end; ++row) {
      if (bounds[row] <= limit && !visit(static_cast<std::int32_t>(row))) return false;
    }
  }
  return true;
}

class LinearScan final : public Searcher {
 public:
  explicit LinearScan(const StoredPoints& points) : points_(points) {}

  void search(const Request& request, Run& run) const override {
    const Buffer<double>& lengths = lengths_.get([&] { return cosine_lengths(points_, run); });
    const std::int64_t n_queries = request.queries.rows();
    const std::int64_t most = std::clamp<std::int64_t>(kBatchValues / (points_.rows + points_.cols), 1, n_queries);
    const Sketcher* sketcher =
        scans_by_product(points_, most) ? &sketcher_.get([&] { return Sketcher(points_, {}); }) : nullptr;
    Buffer<float> storage(most * points_.rows);
    for (std::int64_t first = 0; first < n_queries; first += most) {
      std::vector<std::int32_t> ids(std::min(most, n_queries - first));
      std::iota(ids.begin(), ids.end(), first);
      const MatrixView<float> bounds(storage.data(), static_cast<std::int64_t>(ids.size()), points_.rows);
      Sketcher::Sketches sketches;
      if (sketcher != nullptr) {
        sketches = sketcher->sketch(request.queries, ids, run);
        bound_by_product(*sketcher, sketches, bounds, run);
      } else {
        round_keys(request, ids, lengths, bounds, run);
      }
      const std::int64_t grain = grain_for(points_.rows + ((request.k + 1) * points_.cols));
      run.for_ranges(bounds.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
        ExactKeys exact(points_, lengths, request.queries);
        for (std::int64_t at = begin; at < end; ++at) {
          const auto limit_of = [&](double key) {
            return sketcher != nullptr ? sketcher->exact_limit(key, sketches.norms[at]) : rounded_key(key);
          };
          select(request, ids[at], bounds.row(at), limit_of, exact, [&] { return run.stopping(thread); });
        }
      });
    }
  }

 private:
  // Rounding keeps the keys' order, so each stands in for a bound.
  void round_keys(const Request& request, Span<const std::int32_t> ids, const Buffer<double>& lengths,
                  MatrixView<float> bounds, Run& run) const {
    const std::int64_t grain = 8 + grain_for(points_.cols + 16);
    run.for_ranges(points_.rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      ExactKeys exact(points_, lengths, request.queries);
      const std::int64_t ahead = 1 + (256 / points_.cols);
      for (std::int64_t at = 0; at < ids.size(); ++at) {
        exact.set_query(ids[at]);
        for (std::int64_t row = begin; row < end; ++row) {
          const auto next = static_cast<std::int32_t>(std::min(row + ahead, points_.rows - 1));
          bounds(at, row) = rounded_key(exact.key_to(static_cast<std::int32_t>(row), next));
        }
      }
    });
  }

  // |x|^2 + |y|^2 - 2 x . y for the sketches, less its error. A sum of m terms is off by at most m roundings of their
  // magnitudes, and 2 |x| . |y| <= |x|^2 + |y|^2. Both kinds of sum are divided among at least four lanes.
  void bound_by_product(const Sketcher& sketcher, const Sketcher::Sketches& queries, MatrixView<float> bounds,
                        Run& run) const {
    const std::int64_t cols = points_.cols;
    const std::int64_t roundings = (cols / 4) + (std::min(cols, kChunk) / 4) + (cols / kChunk) + 64;
    const auto shrink = static_cast<float>(1 - std::expm1(0x1p-24 * static_cast<double>(roundings)));
    const std::int64_t cached = std::max(std::min(bounds.rows(), kQueryBlock), (1 << 15) / padded(cols));
    const std::int64_t height = 4 * (1 + ((std::min(cached, points_.rows / run.threads()) - 1) / 4));
    const FeatureMatrix matrix = points_.view();
    std::vector<Sketcher::Sketches> strips(run.threads());
    run.for_ranges(points_.rows, height, [&](std::int64_t begin, std::int64_t end, int thread) {
      Sketcher::Sketches& strip = strips[thread];
      if (strip.norms.empty()) strip = {Matrix(height, cols), Buffer<float>(height)};
      std::vector<std::int32_t> ids(end - begin);
      std::iota(ids.begin(), ids.end(), begin);
      sketcher.shift(matrix, ids, strip.rows.row(0), strip.norms.data());
      for (std::int64_t top = 0; top < bounds.rows() && !run.stopping(thread); top += kQueryBlock) {
        const std::int64_t count = std::min(kQueryBlock, bounds.rows() - top);
        float* out = bounds.row(top) + begin;
        for (std::int64_t first = 0; first < cols; first += kChunk) {
          kernels::active().dense->single_precision_dots({queries.rows.row(top) + first, queries.rows.stride(), count,
                                                          strip.rows.row(0) + first, strip.rows.stride(), end - begin,
                                                          std::min(kChunk, padded(cols) - first), out, bounds.stride(),
                                                          first > 0 ? out : nullptr, bounds.stride()});
        }
        for (std::int64_t query = top; query < top + count; ++query, out += bounds.stride()) {
          std::transform(out, out + (end - begin), strip.norms.data(), out,
                         [shrink, own = queries.norms[query]](float dot, float norm) {
                           return (shrink * (own + norm)) - (2 * dot);
                         });
        }
      }
    });
  }

  // No point within a key has a bound above limit_of(key).
  template <class LimitOf, class Stopping>
  void select(const Request& request, std::int32_t query, float* bounds, const LimitOf& limit_of, ExactKeys& exact,
              const Stopping& stopping) const {
    const Span<const float> all(bounds, points_.rows);
    exact.set_query(query);
    BestMatches best;
    best.start(request, query);
    if (request.k > 0) {
      BestMatches lowest;
      lowest.start(request, query);
      float worst = kLargestBound;
      for_bounds_within(all, worst, [&](std::int32_t row) {
        if (lowest.offer({bounds[row], row})) worst = rounded_key(lowest.cutoff().key);
        return true;
      });
      const Span<const Match> seeds = lowest.sorted();
      for (std::int64_t at = 0; at < seeds.size(); ++at) {
        const std::int32_t row = seeds[at].row;
        best.offer({exact.key_to(row, seeds[std::min(at + 1, seeds.size() - 1)].row), row});
        bounds[row] = std::numeric_limits<float>::infinity();
      }
      best.trim();
    }
    float limit = limit_of(best.cutoff().key);
    std::int64_t checked = 0;
    const bool is_whole = for_bounds_within(all, limit, [&](std::int32_t row) {
      if (best.offer({exact.key_to(row, row), row})) limit = limit_of(best.cutoff().key);
      return ++checked % 1024 != 0 || !stopping();
    });
    if (is_whole) request.deliver(query, best.sorted());
  }

  const StoredPoints& points_;
  Lazy<Buffer<double>> lengths_;
  Lazy<Sketcher> sketcher_;
};

}  // namespace linear_scan
}  // namespace

std::unique_ptr<const Searcher> make_linear_scan(const StoredPoints& points) {
  return std::make_unique<linear_scan::LinearScan>(points);
}

// For a query or two, float64 keys take less time than shifting the points does.
bool scans_by_product(const StoredPoints& points, std::int64_t n_queries) {
  return n_queries > 2 && !uses_differences(points.metric);
}

}  // namespace parlearn::detail
