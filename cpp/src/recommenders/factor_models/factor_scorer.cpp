// Scores, top-N lists and cosine neighbours for any model of user and item factors.
#include "recommenders/factor_models/factor_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/select_best.hpp"
#include "recommenders/base/unit_rows.hpp"
#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kFoldGrain = 16;

// The factors and the bias of each query. Histories are folded in.
class QueryFactors {
 public:
  QueryFactors(const FactorScorer& scorer, const RecommenderState& model, const QueryBatch& queries, Run& run)
      : known_(scorer.learned().users), rows_(queries.size) {
    std::vector<std::int64_t> histories;
    for (std::int64_t index = 0; index < queries.size; ++index) {
      rows_[index] = queries.at(index).user;
      if (rows_[index] != kUnknown) continue;
      histories.push_back(index);
      rows_[index] = -static_cast<std::int64_t>(histories.size());
    }
    if (histories.empty()) return;
    const auto count = static_cast<std::int64_t>(histories.size());
    require_memory(static_cast<double>(count * (known_.factors.stride() + 1)) * sizeof(float),
                   "the new users' factors");
    folded_ = {Matrix(count, known_.factors.cols()), Buffer<float>(count)};
    const auto fold = [&](std::int64_t row, Run& fold_run) {
      const FoldedUser user = scorer.fold_in(model, queries.at(histories[row]), fold_run);
      if (!std::isfinite(user.bias + wide_norm(user.factors.row(0), user.factors.cols()))) {
        throw std::invalid_argument("the values are too far outside the range of the training values");
      }
      std::copy_n(user.factors.row(0), user.factors.cols(), folded_.factors.row(row));
      folded_.biases[row] = user.bias;
    };
    fold(0, run);  // on all threads, since the first builds what the scorer derives
    run.for_ranges(count - 1, kFoldGrain, [&](std::int64_t begin, std::int64_t end, int thread) {
      SerialRun serial(run, thread);
      for (std::int64_t row = begin; row < end; ++row) fold(row + 1, serial.run());
    });
  }

  [[nodiscard]] const float* factors(std::int64_t index) const {
    return rows_[index] >= 0 ? known_.factors.row(rows_[index]) : folded_.factors.row(-1 - rows_[index]);
  }
  [[nodiscard]] float bias(std::int64_t index) const {
    return rows_[index] >= 0 ? known_.biases[rows_[index]] : folded_.biases[-1 - rows_[index]];
  }

 private:
  const FactorSide& known_;
  FactorSide folded_;
  std::vector<std::int64_t> rows_;  // of known_, or -1 - the row of folded_
};

double item_score(const FactorModel& learned, const float* user, std::int32_t item) {
  const Matrix& items = learned.items.factors;
  return learned.items.biases[item] + wide_dot(user, items.row(item), items.cols());
}

// The mean over an evenly spaced sample of the trained users.
double typical_norm(const Matrix& users, Span<const std::int32_t> counts) {
  constexpr std::int64_t kSample = 64;
  double total = 0;
  double count = 0;
  for (std::int64_t user = 0; user < users.rows(); user += 1 + (users.rows() / kSample)) {
    total += wide_norm(users.row(user), users.cols());
    count += counts[user] > 0 ? 1 : 0;
  }
  return total / std::max(1.0, count);
}

double largest_norm(const Matrix& factors, Run& run) {
  std::vector<double> largest(run.threads());
  run.for_ranges(factors.rows(), rows_per_task(factors.cols()), [&](std::int64_t begin, std::int64_t end, int thread) {
    double norm = largest[thread];
    for (std::int64_t row = begin; row < end; ++row) norm = std::max(norm, wide_norm(factors.row(row), factors.cols()));
    largest[thread] = norm;
  });
  return *std::max_element(largest.begin(), largest.end());
}

double lowest_of(Span<const float> values) {
  return values.empty() ? 0 : *std::min_element(values.begin(), values.end());
}

// What pack(ids) makes of a filter's rows, or of all `count`. It is kept in the filter, or in `all`.
template <class Pack>
const PackedCandidates& packed_once(const Lazy<PackedCandidates>& all, const ItemFilter* among, std::int64_t count,
                                    const Pack& pack) {
  if (among == nullptr) return all.get([&] { return pack(all_ids(count)); });
  return among->derived(&all, [&] { return pack(among->items()); });
}

// Each row's direction less a centre m, and then m itself as one more row. For directions a and b,
//   a . b = (a - m) . (b - m) + m . (b - m) + m . a,
// and a sketch's error grows with the lengths in the product. So where directions are nearly parallel, as RoBiRank's
// do, only centred sketches can tell them apart. Elsewhere m is 0.
Matrix centred_directions(const Matrix& factors, Run& run) {
  constexpr std::int64_t kCentreSample = 1024;  // rows that estimate the centre; fewer are not worth centring
  constexpr double kMinMeanLength = 0.5;        // the length of the mean direction
  const std::int64_t rows = factors.rows();
  const std::int64_t cols = factors.cols();
  Matrix directions(rows + 1, cols);
  const auto for_each_direction = [&](const auto& visit) {
    run.for_ranges(rows, rows_per_task(cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) visit(row, directions.row(row));
    });
  };
  for_each_direction([&](std::int64_t row, float* direction) { write_unit_row(factors, row, direction); });
  if (rows < kCentreSample) return directions;
  std::vector<float> sum(cols);  // of evenly spaced rows
  for (std::int64_t at = 0; at < kCentreSample; ++at) {
    std::transform(sum.begin(), sum.end(), directions.row(at * rows / kCentreSample), sum.begin(), std::plus<>());
  }
  if (wide_norm(sum.data(), cols) < kMinMeanLength * kCentreSample) return directions;
  float* centre = directions.row(rows);
  std::copy(sum.begin(), sum.end(), centre);
  write_unit_row(directions, rows, centre);
  for_each_direction([&](std::int64_t /*row*/, float* direction) {
    std::transform(direction, direction + cols, centre, direction, std::minus<>());
  });
  return directions;
}

// For each query, the last score of its list among evenly spaced candidates, which is a floor for its list among all.
template <class Pack>
std::vector<float> sampled_thresholds(Selection selection, Span<const std::int32_t> candidates, const Pack& pack,
                                      Run& run) {
  constexpr std::int64_t kSpacing = 24;
  std::vector<std::int32_t> sample;
  for (std::int64_t at = 0; at < candidates.size(); at += kSpacing) sample.push_back(candidates[at]);
  std::vector<float> thresholds(selection.n_queries, Query().floor);
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> /*ids*/, Span<const float> scores) {
    if (scores.size() == selection.n) thresholds[index] = scores[selection.n - 1];
  };
  if (static_cast<std::int64_t>(sample.size()) > selection.n) select_best(pack(sample), selection, run);
  return thresholds;
}

// The list of a zero vector, whose cosines all tie.
void deliver_first_rows(const SimilarRequest& request, std::int64_t index, std::int64_t rows) {
  std::vector<std::int32_t> ids;
  for (std::int32_t id = 0; id < rows && static_cast<std::int64_t>(ids.size()) < request.n; ++id) {
    if (id != request.sources[index] && request.candidates.allows(id)) ids.push_back(id);
  }
  const std::vector<double> zeros(ids.size());
  request.deliver(index, ids, zeros);
}

}  // namespace

FactorScorer::FactorScorer(FactorModel&& learned) : learned_(std::move(learned)) {
  for (FactorSide* side : {&learned_.users, &learned_.items}) {
    if (side->biases.empty()) side->biases = Buffer<float>(side->factors.rows());
  }
}

FactorViews FactorScorer::factors() const {
  return {learned_.users.factors.view(), learned_.items.factors.view(), learned_.users.biases, learned_.items.biases};
}

const PackedCandidates& FactorScorer::packed_items(const RecommenderState& model, const ItemFilter* among,
                                                   bool with_prior, Run& run) const {
  const FactorSide& items = learned_.items;
  const bool adds_prior = with_prior && !learned_.item_prior.empty();
  const auto add_prior = [&] {
    Buffer<float> sums(items.biases.size());
    std::transform(items.biases.begin(), items.biases.end(), learned_.item_prior.begin(), sums.begin(), std::plus<>());
    return sums;
  };
  const auto pack = [&](Span<const std::int32_t> ids) {
    return PackedCandidates(items.factors.view(), adds_prior ? offsets_with_prior_.get(add_prior) : items.biases, ids,
                            typical_norm(learned_.users.factors, model.users.counts), run);
  };
  return packed_once(adds_prior ? packed_with_prior_ : packed_items_, among, items.factors.rows(), pack);
}

void FactorScorer::select(const RecommenderState& model, const ListRequest& request, Run& run) const {
  const QueryFactors users(*this, model, request.queries, run);
  const ItemFilter* among = request.candidates.among;
  const bool omits_prior_from_scores = model.predicts_ratings && !learned_.item_prior.empty();
  const bool with_prior = !model.predicts_ratings || among == nullptr || !among->is_shortlist();
  Selection selection;
  selection.n_queries = request.queries.size;
  selection.n = request.n;
  selection.excluded = request.candidates.excluded;
  selection.query = [&](std::int64_t index) {
    const UserQuery query = request.queries.at(index);
    return Query{users.factors(index), query.masked, query.tie_losers};
  };
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> items, Span<const float> scores) {
    const double base = model.global_bias + users.bias(index);
    if (base == 0 && !omits_prior_from_scores) {
      request.deliver(index, items, scores);
      return;
    }
    std::vector<double> sums(items.size());
    for (std::int64_t rank = 0; rank < items.size(); ++rank) {
      sums[rank] =
          base + (omits_prior_from_scores ? item_score(learned_, users.factors(index), items[rank]) : scores[rank]);
    }
    request.deliver(index, items, sums);
  };
  select_best(packed_items(model, among, with_prior, run), selection, run);
}

void FactorScorer::score(const RecommenderState& model, const PairRequest& request, Span<double> scores,
                         Run& run) const {
  const QueryFactors users(*this, model, request.queries, run);
  const bool adds_prior = !model.predicts_ratings && !learned_.item_prior.empty();
  const Span<const std::int64_t> offsets = request.offsets;
  const std::int64_t grain = rows_per_task(learned_.items.factors.cols());
  run.for_ranges(request.items.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::int64_t query = std::upper_bound(offsets.begin(), offsets.end(), begin) - offsets.begin() - 1;
    for (std::int64_t place = begin; place < end; ++place) {
      while (offsets[query + 1] <= place) ++query;
      const std::int32_t item = request.items[place];
      scores[place] = model.global_bias + users.bias(query) + item_score(learned_, users.factors(query), item) +
                      (adds_prior ? learned_.item_prior[item] : 0);
    }
  });
}

double FactorScorer::lowest_score(const RecommenderState& model, Run& run) const {
  return lowest_score_.get([&] {
    return model.global_bias + lowest_of(learned_.users.biases) + lowest_of(learned_.items.biases) +
           (model.predicts_ratings ? 0 : lowest_of(learned_.item_prior)) -
           (largest_norm(learned_.users.factors, run) * largest_norm(learned_.items.factors, run));
  });
}

void FactorScorer::select_similar(const RecommenderState& /*model*/, const SimilarRequest& request, Run& run) const {
  const bool of_items = request.axis == Axis::kItems;
  const Matrix& factors = (of_items ? learned_.items : learned_.users).factors;
  const Directions& kept = of_items ? item_directions_ : user_directions_;
  const Matrix& directions = kept.rows.get([&] { return centred_directions(factors, run); });
  const std::int64_t cols = factors.cols();
  const float* centre = directions.row(factors.rows());
  const double centre_square = wide_dot(centre, centre, cols);
  const auto is_zero = [&](std::int32_t row) {
    return std::all_of(factors.row(row), factors.row(row) + cols, [](float value) { return value == 0; });
  };
  std::vector<float> thresholds;
  Selection selection;
  selection.n_queries = request.sources.size();
  selection.n = request.n;
  selection.excluded = request.candidates.excluded;
  selection.query = [&](std::int64_t index) {
    Query query{directions.row(request.sources[index]), {&request.sources[index], 1}, {}};
    if (!thresholds.empty()) query.floor = thresholds[index];
    if (is_zero(request.sources[index])) query.floor = std::numeric_limits<float>::max();
    return query;
  };
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> ids, Span<const float> products) {
    const std::int32_t source = request.sources[index];
    if (is_zero(source)) {
      deliver_first_rows(request, index, factors.rows());
      return;
    }
    const double base = wide_dot(centre, directions.row(source), cols) + centre_square;
    std::vector<double> cosines(ids.size());
    for (std::int64_t rank = 0; rank < ids.size(); ++rank) {
      cosines[rank] = is_zero(ids[rank]) ? 0 : std::clamp(base + products[rank], -1.0, 1.0);
    }
    request.deliver(index, ids, cosines);
  };
  const auto pack = [&](Span<const std::int32_t> ids) {
    std::vector<float> offsets(directions.rows());
    for (const std::int32_t id : ids) offsets[id] = static_cast<float>(wide_dot(centre, directions.row(id), cols));
    return PackedCandidates(directions.view(), offsets, ids, centre_square > 0 ? 0.0 : 1.0, run);
  };
  // Centred candidates are scanned from the centre outwards, so nearly every one would enter the heap of a source that
  // lies further out. An initial threshold from a sample avoids that.
  const ItemFilter* among = request.candidates.among;
  if (centre_square > 0 && selection.n_queries >= kernels::kMaxSelectQueries) {
    const std::vector<std::int32_t> all = all_ids(factors.rows());
    thresholds = sampled_thresholds(selection, among != nullptr ? among->items() : all, pack, run);
  }
  select_best(packed_once(kept.packed, among, factors.rows(), pack), selection, run);
}

}  // namespace parlearn::detail
