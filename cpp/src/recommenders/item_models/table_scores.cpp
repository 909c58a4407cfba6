#include "recommenders/item_models/table_scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "recommenders/base/query_without.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {
namespace {

// One query's list while it is being chosen.
class TopListBuilder {
 public:
  void start(const ListRequest& request, std::int64_t index, const EventWeighting& weighting) {
    request_ = &request;
    index_ = index;
    query_ = request.queries.at(index);
    weighting.weigh(query_, profile_);
    best_.reset(request.n, TopK::kAnyFinite);
  }

  [[nodiscard]] WeightedRows profile() const { return profile_.rows(); }
  [[nodiscard]] float threshold() const { return best_.threshold(); }

  // Returns whether the item was offered, and is not one that loses ties.
  bool offer(std::int32_t item, float score) {
    const auto has = [item](Span<const std::int32_t> items) {
      return std::binary_search(items.begin(), items.end(), item);
    };
    if (!(score >= threshold()) || has(query_.masked) || !request_->candidates.allows(item)) return false;
    const bool loses_ties = has(query_.tie_losers);
    // ScoredId ranks negative ids last among equal scores. deliver() restores the id.
    best_.offer(loses_ties ? item + INT32_MIN : item, score);
    return !loses_ties;
  }

  // Offers the items from `first`, whose scores are sum.out.
  void offer_sum(const kernels::RowCombination& sum, std::int64_t first, std::int64_t count) {
    if (kernels_->combine_rows(sum) < threshold()) return;
    best_.scan(sum.out, count,
               [&](std::int32_t place) { offer(static_cast<std::int32_t>(first + place), sum.out[place]); });
  }

  void deliver() {
    ids_.clear();
    scores_.clear();
    for (const ScoredId entry : best_.best_first()) {
      ids_.push_back(entry.id() < 0 ? entry.id() - INT32_MIN : entry.id());
      scores_.push_back(entry.score());
    }
    request_->deliver(index_, ids_, scores_);
  }

 private:
  const kernels::DenseKernels* kernels_ = kernels::active().dense;
  const ListRequest* request_ = nullptr;
  std::int64_t index_ = 0;
  UserQuery query_;
  Profile profile_;
  TopK best_;
  std::vector<std::int32_t> ids_;
  std::vector<float> scores_;
};

constexpr std::int64_t kMaxBandWidth = 1024;

// Many queries take a narrow band of columns together, so that it is read from memory once.
void select_dense(const TableScores& parts, const ListRequest& request, Run& run) {
  constexpr std::int64_t kMaxQueries = 4096;
  constexpr std::int64_t kMaxListed = 1 << 18;
  constexpr std::int64_t kBand = 128;
  const Matrix& table = parts.table.dense;
  const std::int64_t grain = std::max<std::int64_t>(
      1, std::min({request.queries.size / (2 * std::int64_t{run.threads()}), kMaxQueries, kMaxListed / request.n}));
  const std::int64_t width = grain >= 16 ? kBand : kMaxBandWidth;
  std::vector<std::vector<TopListBuilder>> scratch(run.threads());
  run.for_ranges(request.queries.size, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::vector<TopListBuilder>& lists = scratch[thread];
    lists.resize(end - begin);
    for (std::int64_t index = begin; index < end; ++index) lists[index - begin].start(request, index, parts.weighting);
    alignas(64) std::array<float, kMaxBandWidth> sums;  // NOLINT(*-member-init)
    for (std::int64_t first = 0; first < table.cols(); first += width) {
      if (run.stopping(thread)) return;
      const std::int64_t count = std::min(width, table.cols() - first);
      for (TopListBuilder& list : lists) {
        const WeightedRows rows = list.profile();
        list.offer_sum({table.row(0) + first, table.stride(), padded(count), rows.rows, rows.weights, rows.count,
                        &parts.popularity.values[first], sums.data()},
                       first, count);
      }
    }
    for (TopListBuilder& list : lists) list.deliver();
  });
}

Span<const std::int32_t> popular_candidates(const PopularityTerm& popularity, const ItemFilter* among) {
  if (among == nullptr) return popularity.order;
  return among->derived(&popularity, [&] {
    std::vector<std::int32_t> order;
    std::copy_if(popularity.order.begin(), popularity.order.end(), std::back_inserter(order),
                 [&](std::int32_t item) { return among->has(item); });
    return order;
  });
}

// A thread's sums, which are all 0 between queries.
float* sums_of(Buffer<float>& scratch, const Csr& table) {
  if (scratch.empty()) scratch = Buffer<float>(padded(table.cols));
  return scratch.data();
}

void select_sparse(const TableScores& parts, const ListRequest& request, Run& run) {
  const Csr& table = parts.table.sparse;
  const float* popularity_terms = parts.popularity.values.data();
  const Span<const std::int32_t> popular = popular_candidates(parts.popularity, request.candidates.among);
  std::vector<Buffer<float>> scratch(run.threads());
  const std::int64_t grain = std::clamp<std::int64_t>(request.queries.size / (4 * std::int64_t{run.threads()}), 1, 64);
  run.for_ranges(request.queries.size, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    float* sums = sums_of(scratch[thread], table);
    TopListBuilder list;
    for (std::int64_t index = begin; index < end; ++index) {
      list.start(request, index, parts.weighting);
      if (dense_scan_is_faster(add_sparse_rows(table, list.profile(), sums), table.cols)) {
        constexpr std::int32_t kOnlyRow = 0;
        constexpr float kOne = 1;
        alignas(64) std::array<float, kMaxBandWidth> totals;  // NOLINT(*-member-init)
        for (std::int64_t first = 0; first < table.cols; first += kMaxBandWidth) {
          const std::int64_t count = std::min(kMaxBandWidth, table.cols - first);
          list.offer_sum({sums + first, 0, padded(count), &kOnlyRow, &kOne, 1, popularity_terms + first, totals.data()},
                         first, count);
          std::fill_n(sums + first, count, 0);
        }
      } else {
        // Of the items that the table leaves at 0, only the n most popular can be listed.
        for (std::int64_t place = 0, offered = 0; place < popular.size() && offered < request.n; ++place) {
          const std::int32_t item = popular[place];
          if (popularity_terms[item] < list.threshold()) break;
          if (sums[item] == 0 && list.offer(item, popularity_terms[item])) ++offered;
        }
        gather_and_clear(table, list.profile(), sums, [&](std::int32_t item, float sum) {
          const float score = sum + popularity_terms[item];
          if (score >= list.threshold() && sum != 0) list.offer(item, score);
        });
      }
      list.deliver();
    }
  });
}

// Calls visit(the query's profile, its first place, its end, thread) for each query.
template <class Visit>
void for_each_profile(const PairRequest& request, const EventWeighting& weighting, Run& run, const Visit& visit) {
  run.for_ranges(request.queries.size, 16, [&](std::int64_t begin, std::int64_t end, int thread) {
    Profile profile;
    for (std::int64_t index = begin; index < end; ++index) {
      weighting.weigh(request.queries.at(index), profile);
      visit(profile.rows(), request.offsets[index], request.offsets[index + 1], thread);
    }
  });
}

std::vector<double> terms_of(const ItemTable& table, const Profile& profile, std::int32_t item) {
  std::vector<double> terms(profile.weights.begin(), profile.weights.end());
  for (std::int64_t at = 0; at < profile.items.size(); ++at) terms[at] *= table.at(profile.items[at], item);
  return terms;
}

// Under a half-life, removing an item lowers the ages of earlier ones, which may raise the score. So `because` is the
// item with the largest term, among those whose removal does lower the score.
Explanation explain_item(const TableScores& parts, const UserQuery& query, const Profile& profile, std::int32_t item) {
  constexpr int kMaxAblations = 8;
  constexpr double kRounding = 1e-6;  // a smaller part of a score is lost in float32
  std::vector<double> terms = terms_of(parts.table, profile, item);
  const double total = std::accumulate(terms.begin(), terms.end(), 0.0);
  const double popularity_term = parts.popularity.values[item];
  const double min_decrease = kRounding * (std::abs(total) + popularity_term);
  const Reason reason = total > popularity_term ? Reason::kSimilar : Reason::kTrending;
  Profile rest;
  for (int tried = 0; tried < kMaxAblations; ++tried) {
    const auto largest = std::max_element(terms.begin(), terms.end());
    if (largest == terms.end() || *largest <= min_decrease) break;
    *largest = 0;
    const std::int32_t cause = profile.items[largest - terms.begin()];
    const QueryWithout without(query, cause);
    parts.weighting.weigh(without.view(), rest);
    const std::vector<double> others = terms_of(parts.table, rest, item);
    if (std::accumulate(others.begin(), others.end(), 0.0) < total - min_decrease) return {reason, cause};
  }
  return {reason, kUnknown};
}

}  // namespace

void TableScores::select(const ListRequest& request, Run& run) const {
  (table.is_dense() ? select_dense : select_sparse)(*this, request, run);
}

void TableScores::score(const PairRequest& request, Span<double> scores, Run& run) const {
  const auto combine = kernels::active().dense->combine_rows;
  std::vector<Buffer<float>> scratch(run.threads());
  for_each_profile(request, weighting, run,
                   [&](const WeightedRows& rows, std::int64_t begin, std::int64_t end, int thread) {
                     if (table.is_dense()) {
                       std::array<float, kRowPadding> line{};
                       for (std::int64_t place = begin; place < end; ++place) {
                         const std::int64_t first = request.items[place] / kRowPadding * kRowPadding;
                         combine({table.dense.row(0) + first, table.dense.stride(), kRowPadding, rows.rows,
                                  rows.weights, rows.count, &popularity.values[first], line.data()});
                         scores[place] = line[request.items[place] - first];
                       }
                       return;
                     }
                     float* sums = sums_of(scratch[thread], table.sparse);
                     add_sparse_rows(table.sparse, rows, sums);
                     for (std::int64_t place = begin; place < end; ++place) {
                       scores[place] = sums[request.items[place]] + popularity.values[request.items[place]];
                     }
                     gather_and_clear(table.sparse, rows, sums, [](std::int32_t /*item*/, float /*sum*/) {});
                   });
}

void TableScores::explain(const PairRequest& request, Span<Explanation> explanations, Run& run) const {
  run.for_ranges(request.queries.size, 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Profile profile;
    for (std::int64_t index = begin; index < end; ++index) {
      const UserQuery query = request.queries.at(index);
      weighting.weigh(query, profile);
      for (std::int64_t place = request.offsets[index]; place < request.offsets[index + 1]; ++place) {
        explanations[place] = explain_item(*this, query, profile, request.items[place]);
      }
    }
  });
}

}  // namespace parlearn::detail
