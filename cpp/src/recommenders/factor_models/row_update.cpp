#include "recommenders/factor_models/row_update.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/spliced_rows.hpp"
#include "recommenders/base/update.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/trained_rows.hpp"

namespace parlearn::detail {
namespace {

Buffer<float> grown_unless_empty(const Buffer<float>& values, std::int64_t size) {
  return resized(values, values.empty() ? 0 : size);
}

FactorSide grown_factors(const FactorSide& side, std::int64_t n_rows, Run& run) {
  FactorSide larger{Matrix(n_rows, side.factors.cols()), resized(side.biases, n_rows),
                    grown_unless_empty(side.baseline_biases, n_rows)};
  run.for_ranges(side.factors.rows(), 1 << 12, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::copy(side.factors.row(begin), side.factors.row(end), larger.factors.row(begin));
  });
  return larger;
}

// The means over the trained items that have about as many events as a new one.
struct SimilarCountMeans {
  SimilarCountMeans(const FactorModel& learned, Span<const std::int32_t> counts, int log_count)
      : factors(learned.items.factors.cols()) {
    const auto distance = [&](std::int32_t item) { return std::abs(std::ilogb(counts[item]) - log_count); };
    std::vector<std::int32_t> items = rows_with_events(counts);
    int least = 32;
    for (const std::int32_t item : items) least = std::min(least, distance(item));
    items.erase(std::remove_if(items.begin(), items.end(), [&](std::int32_t item) { return distance(item) > least; }),
                items.end());
    const auto size = static_cast<double>(items.size());
    for (const std::int32_t item : items) {
      const float* row = learned.items.factors.row(item);
      for (std::size_t col = 0; col < factors.size(); ++col) factors[col] += row[col] / size;
      length += std::sqrt(wide_dot(row, row, learned.items.factors.cols())) / size;
      bias += learned.items.biases[item] / size;
      if (!learned.item_prior.empty()) prior += learned.item_prior[item] / size;
    }
  }

  std::vector<double> factors;
  double length = 0;
  double bias = 0;
  double prior = 0;
};

// Initialises each new item to the mean of the trained items with a similar count. Returns those items' mean norm, by
// new item.
std::map<std::int32_t, double> initialize_new_items(const Update& update, const FactorModel& earlier,
                                                    FactorModel& learned) {
  const Span<const std::int32_t> counts = RecommenderAccess::state(update.earlier()).items.counts;
  std::map<int, SimilarCountMeans> known;
  std::map<std::int32_t, double> lengths;
  for (const std::int32_t item : rows_with_events(update.new_by_item())) {
    if (item < counts.size() && counts[item] > 0) continue;
    const int log_count = std::ilogb(update.new_by_item()[item]);
    const SimilarCountMeans& means = known.try_emplace(log_count, earlier, counts, log_count).first->second;
    std::transform(means.factors.begin(), means.factors.end(), learned.items.factors.row(item),
                   [](double value) { return static_cast<float>(value); });
    learned.items.biases[item] = static_cast<float>(means.bias);
    if (!learned.item_prior.empty()) learned.item_prior[item] = static_cast<float>(means.prior);
    lengths[item] = means.length;
  }
  return lengths;
}

// Points each new item along the sum of the factors of the users who like it, with the norm given in `lengths`.
void align_new_items(const std::map<std::int32_t, double>& lengths, const Csr& events,
                     const std::vector<std::int32_t>& users, FactorModel& learned) {
  const std::int64_t n_factors = learned.items.factors.cols();
  std::map<std::int32_t, std::vector<double>> sums;
  for (const std::int32_t user : users) {
    for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
      if (events.values[place] <= 0 || lengths.count(events.indices[place]) == 0) continue;
      std::vector<double>& sum = sums.try_emplace(events.indices[place], n_factors).first->second;
      for (std::int64_t col = 0; col < n_factors; ++col) sum[col] += learned.users.factors.row(user)[col];
    }
  }
  for (const auto& [item, sum] : sums) {
    const double length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0));
    if (length == 0) continue;
    const double scale = lengths.at(item) / length;
    std::transform(sum.begin(), sum.end(), learned.items.factors.row(item),
                   [=](double value) { return static_cast<float>(scale * value); });
  }
}

void fold_in_users(const RecommenderState& model, const std::vector<std::int32_t>& users, FactorScorer& scorer,
                   Run& run) {
  FactorSide& side = scorer.mutable_learned().users;
  const auto fold = [&](std::int32_t user, Run& own) {
    const FoldedUser folded = scorer.fold_in(model, known_user(model, user), own);
    std::copy_n(folded.factors.row(0), side.factors.cols(), side.factors.row(user));
    side.biases[user] = folded.bias;
  };
  if (users.empty()) return;
  fold(users[0], run);  // on all threads, since the first builds what the scorer derives
  run.for_each(static_cast<std::int64_t>(users.size()) - 1,
               [&](std::int64_t at, int thread) { fold(users[at + 1], SerialRun(run, thread).run()); });
}

}  // namespace

RecommenderState update_rows(const Update& update, const FactorModel& earlier, const WithFactors& with_factors,
                             Run& run) {
  RecommenderState model = update.state(run);
  const std::int64_t n_items = model.items.counts.size();
  FactorModel larger{grown_factors(earlier.users, model.users.counts.size(), run),
                     grown_factors(earlier.items, n_items, run), grown_unless_empty(earlier.item_prior, n_items),
                     earlier.time_axis};
  const std::map<std::int32_t, double> new_items = initialize_new_items(update, earlier, larger);
  const std::vector<std::int32_t> users = rows_with_events(update.new_by_user());
  model.scorer = with_factors(std::move(larger));
  fold_in_users(model, users, as_factors(*model.scorer), run);
  if (model.predicts_ratings || new_items.empty()) return model;
  FactorModel aligned = std::move(as_factors(*model.scorer).mutable_learned());
  align_new_items(new_items, *model.events, users, aligned);
  model.scorer = with_factors(std::move(aligned));  // the first has derived tables from the items as they were
  return model;
}

}  // namespace parlearn::detail
