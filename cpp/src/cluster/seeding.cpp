#include "cluster/seeding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cluster/center_scan.hpp"
#include "cluster/cost_table.hpp"
#include "cluster/oversampling.hpp"
#include "cluster/partition.hpp"
#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMinSeedingRows = 2048;
constexpr std::int64_t kMaxCoarseCenters = 64;
constexpr std::int64_t kMaxPoolSize = 1024;

// Greedy k-means++ in rounds. A round draws a pool of candidates by the rows' costs at its start, and one pass finds
// the rows that each would improve. The candidates then take turns as trials. One is rejected with probability
// 1 - its cost now / its cost when drawn, so the trials are distributed as if each had been drawn afresh.
class GreedyPlusPlus {
 public:
  GreedyPlusPlus(const Points& points, std::int64_t n_trials, Random& random, Run& run)
      : points_(points),
        run_(run),
        random_(random),
        n_trials_(n_trials),
        costs_(points.rows(), std::numeric_limits<double>::infinity()),
        cumulative_(points.rows()) {
    if (points.suits_tile_kernel()) {
      scan_.emplace(points, run);
    } else {
      table_.emplace(points, run);
    }
  }

  // Fewer than `count` only if they fit every row exactly.
  std::vector<std::int32_t> choose(std::int64_t count) {
    std::vector<std::int32_t> rows;
    std::int64_t n_chosen = 0;
    while (n_chosen < count && accumulate_costs(n_chosen == 0)) {
      // Costs change little while the centres grow by half.
      const std::int64_t n_steps = std::min({n_chosen / 2, count - n_chosen, kMaxPoolSize / n_trials_});
      draw_pool(n_chosen == 0 ? 1 : std::max<std::int64_t>(1, n_steps) * n_trials_);
      // The table is no quicker for more candidates at once, and holds each as a dense row.
      const auto size = static_cast<std::int64_t>(pool_.size());
      const std::int64_t step = scan_ ? size : kernels::kTableLanes;
      for (std::int64_t first = 0; first < size; first += step)
        find_improvements(&pool_[first], std::min(step, size - first));
      for (std::size_t next = 0; next < pool_.size() && n_chosen < count;) {
        const Candidate* best = best_trial(next);
        if (best == nullptr) break;
        for (const auto& [row, cost] : best->improvements) costs_[row] = std::min(costs_[row], cost);
        rows.push_back(best->row);
        ++n_chosen;
      }
    }
    return rows;
  }

 private:
  struct Candidate {
    std::int32_t row = 0;
    double least_cost = 0;  // it is rejected if its row's cost has fallen below this
    std::vector<std::pair<std::int32_t, double>> improvements;  // rows, in order, and their costs at this candidate
  };
  struct Improvement {
    std::int32_t candidate;
    std::int32_t row;
    double cost;
  };

  // The first centre is drawn by weight alone. Returns false if no cost is left.
  bool accumulate_costs(bool is_first) {
    double total = 0;
    for (std::int64_t row = 0; row < points_.rows(); ++row) {
      cumulative_[row] = total += points_.weight(row) * (is_first ? 1 : costs_[row]);
    }
    return total > 0;
  }

  void draw_pool(std::int64_t size) {
    pool_.resize(size);
    const auto last = std::lower_bound(cumulative_.begin(), cumulative_.end(), cumulative_.back());
    for (Candidate& candidate : pool_) {
      const auto drawn = std::upper_bound(cumulative_.begin(), last, random_.uniform() * cumulative_.back());
      candidate.row = static_cast<std::int32_t>(drawn - cumulative_.begin());
      candidate.least_cost = (1 - random_.uniform()) * costs_[candidate.row];
      candidate.improvements.clear();
    }
  }

  void find_improvements(Candidate* candidates, std::int64_t size) {
    if (centers_.slots() != size) centers_ = Centers(size, points_.cols());
    run_.for_ranges(size, grain_for(points_.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = begin; at < end; ++at) points_.read_as_center(candidates[at].row, centers_.row(at));
    });
    if (scan_) {
      list_.slots = centers_.active_slots();
      scan_->prepare(centers_, list_);
      scan_->quantize(list_);
    } else {
      table_->set(centers_);
    }
    const std::int64_t grain = scan_ ? scan_->grain(list_.size()) : table_->grain();
    std::vector<std::vector<Improvement>> found((points_.rows() + grain - 1) / grain);
    run_.for_ranges(points_.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      std::vector<Improvement> own;
      scan_ ? scan_range(begin, end, own, thread) : tabulate_range(begin, end, own, thread);
      found[begin / grain] = std::move(own);
    });
    for (const std::vector<Improvement>& part : found) {
      for (const Improvement& one : part) candidates[one.candidate].improvements.emplace_back(one.row, one.cost);
    }
  }

  // The tile rules out most pairs, and float64 gives the costs of the rest.
  void scan_range(std::int64_t begin, std::int64_t end, std::vector<Improvement>& found, int thread) {
    CenterScan::Scratch& scratch = scan_->scratch(thread);
    std::array<std::int32_t, kernels::kBlockRows> rows;
    const std::array<std::int32_t, kernels::kBlockRows> zeros{};
    std::array<double, kernels::kBlockRows> costs;
    for (std::int64_t first = begin; first < end; first += kernels::kBlockRows) {
      scan_->mark_nearer({nullptr, first, std::min(kernels::kBlockRows, end - first)}, list_, &costs_[first], scratch);
      for (std::int32_t candidate = 0; candidate < list_.size(); ++candidate) {
        std::int64_t count = 0;
        for (std::uint64_t marks = scratch.masks[candidate]; marks != 0; marks &= marks - 1) {
          rows[count++] = static_cast<std::int32_t>(first + __builtin_ctzll(marks));
        }
        if (count == 0) continue;
        kernels::active().centers->squares_to_centers(points_.dense(), {rows.data(), 0, count}, zeros.data(),
                                                      centers_.row(candidate), costs.data());
        for (std::int64_t at = 0; at < count; ++at) {
          if (costs[at] < costs_[rows[at]]) found.push_back({candidate, rows[at], costs[at]});
        }
      }
    }
  }

  void tabulate_range(std::int64_t begin, std::int64_t end, std::vector<Improvement>& found, int thread) {
    table_->for_rows({nullptr, begin, end - begin}, thread, [&](std::int64_t at, const double* costs) {
      const auto row = static_cast<std::int32_t>(begin + at);
      for (std::int32_t candidate = 0; candidate < centers_.slots(); ++candidate) {
        if (costs[candidate] < costs_[row]) found.push_back({candidate, row, costs[candidate]});
      }
    });
  }

  // The best of the next n_trials candidates that are not rejected, or null if the pool runs out first.
  const Candidate* best_trial(std::size_t& next) const {
    const bool is_fresh = next == 0;
    const Candidate* best = nullptr;
    double most = 0;
    std::int64_t n_tried = 0;
    for (; n_tried < n_trials_ && next < pool_.size(); ++next) {
      const Candidate& candidate = pool_[next];
      if (costs_[candidate.row] < candidate.least_cost) continue;
      ++n_tried;
      double gain = 0;
      for (const auto& [row, cost] : candidate.improvements)
        gain += points_.weight(row) * std::max(0.0, costs_[row] - cost);
      if (best != nullptr && gain <= most) continue;
      best = &candidate;
      most = gain;
    }
    return is_fresh || n_tried == n_trials_ ? best : nullptr;
  }

  const Points& points_;
  Run& run_;
  Random& random_;
  std::int64_t n_trials_;
  std::vector<double> costs_;       // of each row, at the centres so far
  std::vector<double> cumulative_;  // sums of weight times cost, as of the round's start
  std::vector<Candidate> pool_;
  Centers centers_;  // the candidates being measured
  std::optional<CenterScan> scan_;
  CenterList list_;
  std::optional<CostTable> table_;
};

void repeat_up_to(std::int64_t count, std::vector<std::int32_t>& rows) { rows.resize(count, std::int32_t{rows[0]}); }

Centers random_partition(const Points& points, std::int64_t count, std::uint64_t seed, Run& run) {
  // A cluster that draws no row keeps a random one as its centre.
  Centers centers = centers_at(points, random_rows(points, count, seed, run), run);
  std::vector<std::int32_t> labels(points.rows());
  const std::int64_t first_row = run.ranks().exclusive_scan(points.rows());
  run.for_ranges(points.rows(), 1 << 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(~seed, Stream::kSeeding, first_row + begin);
    for (std::int64_t row = begin; row < end; ++row) labels[row] = static_cast<std::int32_t>(random.below(count));
  });
  fit_centers(points, labels, centers, run);
  return centers;
}

// k-means++ on rows that every rank holds. Rank 0's choice stands, in case their instruction sets differ.
Centers plus_plus_centers(const Sample& sample, std::int64_t count, std::optional<int> n_trials, Random& random,
                          Run& run) {
  Ranks& ranks = run.ranks();
  auto rows = ranks.local_scope([&] { return plus_plus_rows(sample.points(), count, n_trials, random, run); });
  ranks.broadcast(rows.data(), count);
  return ranks.local_scope([&] { return centers_at(sample.points(), rows, run); });
}

// The work of k-means++ grows as rows times clusters, so many clusters get fewer rows each.
std::int64_t rows_for_seeding(std::int64_t count) {
  return std::max({kMinSeedingRows, 12 * count, std::min<std::int64_t>(32 * count, 12288)});
}

}  // namespace

std::vector<std::int32_t> plus_plus_rows(const Points& points, std::int64_t count, std::optional<int> n_trials,
                                         Random& random, Run& run) {
  const int trials = n_trials.value_or(2 + static_cast<int>(std::log(count)));
  std::vector<std::int32_t> rows = GreedyPlusPlus(points, trials, random, run).choose(count);
  repeat_up_to(count, rows);
  return rows;
}

std::vector<std::int32_t> random_rows(const Points& points, std::int64_t count, std::uint64_t seed, Run& run) {
  // The rows with the highest ln(u) / weight are such a draw (Efraimidis and Spirakis, 2006).
  const std::int64_t first_row = run.ranks().exclusive_scan(points.rows());
  const bool is_weighted = run.ranks().any(points.is_weighted());
  const auto keys_of = [&](const RowList& range, double* keys, int /*thread*/) {
    Random random(seed, Stream::kSeeding, first_row + range.first);
    for (std::int64_t at = 0; at < range.count; ++at) {
      const double draw = 1 - random.uniform();
      const double weight = points.weight(range.first + at);
      keys[at] = is_weighted ? std::max(-1e308, std::log(draw) / weight) : draw;
      if (weight == 0) keys[at] = -std::numeric_limits<double>::infinity();
    }
  };
  std::vector<std::int32_t> rows = top_rows(points, count, keys_of, run);
  repeat_up_to(count, rows);
  return rows;
}

Initializer::Initializer(const Points& points, std::int64_t count, std::uint64_t seed, Run& run)
    : points_(points), count_(count), random_(seed, Stream::kSeeding), run_(run) {}

Centers Initializer::next(Seeding seeding) {
  if (seeding == Seeding::kRandomPartition) return random_partition(points_, count_, random_.next(), run_);
  if (seeding == Seeding::kRandom) return centers_at(points_, random_rows(points_, count_, random_.next(), run_), run_);
  if (run_.ranks().is_single()) return centers_at(points_, plus_plus(), run_);
  const std::unique_ptr<Sample> drawn = sample(2 * rows_for_seeding(count_));
  const std::unique_ptr<Sample> candidates = oversample(drawn ? drawn->points() : points_, count_, random_, run_);
  return plus_plus_centers(*candidates, count_, std::nullopt, random_, run_);
}

std::vector<std::int32_t> Initializer::plus_plus(std::optional<int> n_trials) {
  const std::unique_ptr<Sample> drawn = sample(rows_for_seeding(count_), 2);
  std::vector<std::int32_t> rows = plus_plus_rows(drawn ? drawn->points() : points_, count_, n_trials, random_, run_);
  for (std::int32_t& row : rows) row = drawn ? drawn->source_row(row) : row;
  return rows;
}

std::unique_ptr<Sample> Initializer::sample(std::int64_t size, std::int64_t least_ratio) {
  if (least_ratio * size > run_.ranks().sum(points_.rows())) return nullptr;
  if (!sampler_) {
    const std::unique_ptr<Sample> pilot =
        CoresetSampler(points_, run_).draw(kMinSeedingRows / 2, random_.next(), SampleScope::kAllRows);
    sampler_.emplace(points_, plus_plus_centers(*pilot, std::min(count_, kMaxCoarseCenters), 2, random_, run_), run_);
  }
  return sampler_->draw(size, random_.next());
}

}  // namespace parlearn::detail
