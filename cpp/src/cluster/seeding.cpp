#include "cluster/seeding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cluster/cost_table.hpp"
#include "cluster/oversampling.hpp"
#include "cluster/partition.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMinSeedingRows = 2048;
constexpr std::int64_t kMaxCoarseCenters = 64;

// The rows' costs at the centres so far. All of a step's trials are measured in one pass.
class GreedyPlusPlus {
 public:
  GreedyPlusPlus(const Points& points, std::int64_t n_trials, Run& run)
      : points_(points),
        run_(run),
        n_trials_(n_trials),
        trials_(n_trials, points.cols()),
        table_(points, run),
        costs_(points.rows() * n_trials) {
    table_.set(trials_);
    grain_ = std::min<std::int64_t>(1024, table_.grain());
    losses_.resize((points.rows() + grain_ - 1) / grain_ * n_trials);
    // The first centre is drawn by weight alone.
    for (std::int64_t row = 0; row < points.rows(); ++row) {
      costs_[row * n_trials] = 1;
      losses_[row / grain_ * n_trials] += points.weight(row);
    }
  }

  [[nodiscard]] bool fits_exactly() const { return loss(best_) == 0; }

  std::int32_t add_center(bool is_first, Random& random) {
    std::vector<std::int32_t> rows(n_trials_);
    for (std::int64_t trial = 0; trial < n_trials_; ++trial) {
      rows[trial] = is_first && trial > 0 ? rows[0] : draw(random);
      points_.read_as_center(rows[trial], trials_.row(trial));
    }
    table_.set(trials_);
    // A small problem's ranges go to one thread.
    const std::int64_t task = grain_ * std::max<std::int64_t>(1, table_.grain() / grain_ / 2);
    run_.for_ranges(points_.rows(), task, [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t first = begin; first < end; first += grain_) {
        measure({nullptr, first, std::min(grain_, end - first)}, is_first, thread);
      }
    });
    best_ = 0;
    for (std::int64_t trial = 1; trial < n_trials_; ++trial) best_ = loss(trial) < loss(best_) ? trial : best_;
    return rows[best_];
  }

 private:
  void measure(const RowList& range, bool is_first, int thread) {
    const std::int64_t n_trials = n_trials_;
    std::vector<double> losses(n_trials);
    table_.for_rows(range, thread, [&, sums = losses.data()](std::int64_t at, const double* found) {
      double* costs = &costs_[(range.first + at) * n_trials];
      const double before = is_first ? std::numeric_limits<double>::infinity() : costs[best_];
      const double weight = points_.weight(range.first + at);
#pragma omp simd
      for (std::int64_t trial = 0; trial < n_trials; ++trial) {
        const double cost = found[trial] < before ? found[trial] : before;
        costs[trial] = cost;
        sums[trial] += weight * cost;
      }
    });
    std::copy(losses.begin(), losses.end(), &losses_[range.first / grain_ * n_trials]);
  }

  [[nodiscard]] double loss(std::int64_t trial) const {
    double total = 0;
    for (std::size_t at = trial; at < losses_.size(); at += n_trials_) total += losses_[at];
    return total;
  }

  // The index at which a running sum of shares passes `target`, or else the last with a share.
  template <class Share>
  static std::int64_t locate(std::int64_t begin, std::int64_t end, double& target, const Share& share_of) {
    std::int64_t found = begin;
    for (std::int64_t at = begin; at < end; ++at) {
      const double share = share_of(at);
      if (share == 0) continue;
      found = at;
      if (target < share) break;
      target -= share;
    }
    return found;
  }

  std::int32_t draw(Random& random) const {
    double target = random.uniform() * loss(best_);
    const std::int64_t range = locate(0, losses_.size() / n_trials_, target,
                                      [&](std::int64_t at) { return losses_[(at * n_trials_) + best_]; });
    return locate(range * grain_, std::min(points_.rows(), (range + 1) * grain_), target,
                  [&](std::int64_t row) { return points_.weight(row) * costs_[(row * n_trials_) + best_]; });
  }

  const Points& points_;
  Run& run_;
  std::int64_t n_trials_;
  std::int64_t grain_ = 0;
  std::int64_t best_ = 0;
  Centers trials_;
  CostTable table_;
  Buffer<double> costs_;        // by row, then by which trial is taken
  std::vector<double> losses_;  // by range, then likewise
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
  GreedyPlusPlus seeding(points, n_trials.value_or(2 + static_cast<int>(std::log(count))), run);
  std::vector<std::int32_t> rows;
  while (static_cast<std::int64_t>(rows.size()) < count && !seeding.fits_exactly()) {
    rows.push_back(seeding.add_center(rows.empty(), random));
  }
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
  const std::unique_ptr<Sample> drawn = sample(rows_for_seeding(count_));
  std::vector<std::int32_t> rows = plus_plus_rows(drawn ? drawn->points() : points_, count_, n_trials, random_, run_);
  for (std::int32_t& row : rows) row = drawn ? drawn->source_row(row) : row;
  return rows;
}

std::unique_ptr<Sample> Initializer::sample(std::int64_t size) {
  if (4 * size > run_.ranks().sum(points_.rows())) return nullptr;
  if (!sampler_) {
    const std::unique_ptr<Sample> pilot =
        CoresetSampler(points_, run_).draw(kMinSeedingRows / 2, random_.next(), SampleScope::kAllRows);
    sampler_.emplace(points_, plus_plus_centers(*pilot, std::min(count_, kMaxCoarseCenters), 2, random_, run_), run_);
  }
  return sampler_->draw(size, random_.next());
}

}  // namespace parlearn::detail
