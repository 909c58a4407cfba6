#include "cluster/oversampling.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "cluster/nearest.hpp"
#include "cluster/seeding.hpp"

namespace parlearn::detail {
namespace {

constexpr int kRounds = 5;
constexpr std::int64_t kMinPerRound = 32;

// The candidates so far, numbered in order of arrival, and each row's nearest one.
class Candidates {
 public:
  Candidates(const Points& points, std::int64_t batch, Run& run)
      : points_(points),
        run_(run),
        batch_(batch),
        nearest_(points, points.rows(), run),
        labels_(points.rows()),
        costs_(points.rows(), std::numeric_limits<double>::infinity()) {}

  // Each rank brings some of its own rows.
  void add(const std::vector<std::int32_t>& rows) {
    const std::int64_t own_first = size_ + run_.ranks().exclusive_scan(rows.size());
    for (std::size_t at = 0; at < rows.size(); ++at) own_numbers_.push_back(own_first + at);
    own_rows_.insert(own_rows_.end(), rows.begin(), rows.end());
    const Sample gathered(points_, rows, {}, run_, SampleScope::kAllRows);
    // Centres are dense even if rows are sparse, so only a batch of them exists at a time.
    for (std::int64_t first = 0; first < gathered.points().rows(); first += batch_) {
      std::vector<std::int32_t> batch(std::min(batch_, gathered.points().rows() - first));
      std::iota(batch.begin(), batch.end(), first);
      assign_to_new(run_.ranks().local_scope([&] { return centers_at(gathered.points(), batch, run_); }));
    }
    clusters_ = weigh_clusters(points_, labels_.data(), costs_.data(), size_, run_);
  }

  [[nodiscard]] double loss() const { return clusters_.loss; }
  [[nodiscard]] double share_of_loss(std::int64_t row) const { return points_.weight(row) * costs_[row] / loss(); }
  // Of equal candidates, only the first is assigned any rows.
  [[nodiscard]] std::int64_t n_distinct() const {
    return std::count_if(clusters_.weights.begin(), clusters_.weights.end(), [](double weight) { return weight > 0; });
  }

  [[nodiscard]] std::unique_ptr<Sample> weighted() const {
    const double largest = *std::max_element(clusters_.weights.begin(), clusters_.weights.end());
    std::vector<double> weights(own_rows_.size());
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] = clusters_.weights[own_numbers_[at]] / largest;
    return std::make_unique<Sample>(points_, own_rows_, std::move(weights), run_, SampleScope::kAllRows);
  }

 private:
  void assign_to_new(const Centers& centers) {
    nearest_.set(centers);
    run_.for_ranges(points_.rows(), nearest_.grain(), [&](std::int64_t begin, std::int64_t end, int thread) {
      std::vector<std::int32_t> labels(end - begin);
      std::vector<double> costs(end - begin);
      nearest_.find({nullptr, begin, end - begin}, {labels.data(), costs.data()}, thread);
      for (std::int64_t row = begin; row < end; ++row) {
        if (costs[row - begin] >= costs_[row]) continue;
        costs_[row] = costs[row - begin];
        labels_[row] = static_cast<std::int32_t>(size_ + labels[row - begin]);
      }
    });
    size_ += centers.slots();
  }

  const Points& points_;
  Run& run_;
  std::int64_t batch_;
  NearestCenter nearest_;
  std::vector<std::int32_t> labels_;
  std::vector<double> costs_;
  std::int64_t size_ = 0;
  std::vector<std::int32_t> own_rows_;
  std::vector<std::int64_t> own_numbers_;
  ClusterWeights clusters_;
};

}  // namespace

std::unique_ptr<Sample> oversample(const Points& points, std::int64_t count, Random& random, Run& run) {
  const std::int64_t per_round = std::max(kMinPerRound, 2 * count);
  Candidates candidates(points, per_round / 2, run);
  std::vector<std::int32_t> first = random_rows(points, 1, random.next(), run);
  if (first[0] == kOnOtherRank) first.clear();
  candidates.add(first);
  for (int round = 1; candidates.loss() > 0; ++round) {
    const std::int64_t before = candidates.n_distinct();
    candidates.add(draw_rows(points, random.next(), run, [&](std::int64_t row) {
      return static_cast<double>(per_round) * candidates.share_of_loss(row);
    }));
    // Outliers and repeated rows can use up a round, so more follow while they find what is lacking.
    if (round >= kRounds && (candidates.n_distinct() >= per_round || candidates.n_distinct() <= before)) break;
  }
  return candidates.weighted();
}

}  // namespace parlearn::detail
