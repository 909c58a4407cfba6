// Sparse points, searched through their columns. For every metric,
//   key(q, p) = base(q) + base(p) - sum over their shared columns of overlap(q_j, p_j),
// all in float64. Where that cancels, the key is worked out again from the differences.
#include <cmath>
#include <cstring>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "events/csr.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/neighbors_api.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

using kernels::kStripeUnit;

// A batch of queries is compared with one stripe of rows at a time, whose share of the common columns then stays in
// cache.
constexpr std::int64_t kStripe = 1024;
constexpr std::int64_t kBatch = 64;
// A column stored in about 1 / 8 of the rows or more is faster to process as a dense one.
constexpr std::int64_t kDenseColumnDivisor = 8;
constexpr double kCancellation = 0x1p-10;

using Entries = std::vector<std::pair<std::int32_t, double>>;

// Reads a row, at unit length for the cosine, and returns its base.
double read_row(RowReader& reader, std::int64_t row, NeighborMetric metric, Entries& entries) {
  entries.clear();
  double base = 0;
  reader.for_each(row, [&](std::int64_t col, double value) {
    if (value != 0) entries.emplace_back(col, value);
    base += metric == NeighborMetric::kManhattan ? std::abs(value) : value * value;
  });
  if (metric != NeighborMetric::kCosine) return base;
  const double scale = base > 0 ? 1 / std::sqrt(base) : 0;
  for (auto& entry : entries) entry.second *= scale;
  return 0.5;
}

double key_from_differences(const Entries& left, const Entries& right, NeighborMetric metric) {
  double key = 0;
  for (auto a = left.begin(), b = right.begin(); a != left.end() || b != right.end();) {
    const bool takes_a = b == right.end() || (a != left.end() && a->first <= b->first);
    const bool takes_b = a == left.end() || (b != right.end() && b->first <= a->first);
    const double gap = (takes_a ? (a++)->second : 0) - (takes_b ? (b++)->second : 0);
    key += metric == NeighborMetric::kManhattan ? std::abs(gap) : gap * gap;
  }
  return metric == NeighborMetric::kCosine ? key / 2 : key;
}

class InvertedIndex final : public Searcher {
 public:
  InvertedIndex(const StoredPoints& points, Run& run)
      : points_(points.view()),
        metric_(points.metric),
        padded_rows_((points.rows + kStripeUnit - 1) / kStripeUnit * kStripeUnit),
        bases_(padded_rows_) {
    require_memory(34 * static_cast<double>(points.indices.size()), "an inverted index");
    if (points.cols > (4 * points.indices.size()) + (1 << 20)) {
      used_columns_.assign(points.indices.begin(), points.indices.end());
      used_columns_.push_back(0);
      std::sort(used_columns_.begin(), used_columns_.end());
      used_columns_.erase(std::unique(used_columns_.begin(), used_columns_.end()), used_columns_.end());
    }
    invert(points, run);
    spread_common_columns(run);
  }

  void search(const Request& request, Run& run) const override {
    const std::int64_t count = request.queries.rows();
    const std::int64_t fewest = 1 + ((1 << 16) / padded_rows_);
    const std::int64_t most = std::clamp<std::int64_t>((1 << 25) / padded_rows_, 4, kBatch);
    const std::int64_t batch = std::max(fewest, std::min(most, count / run.threads() / 2));
    run.for_ranges(count, batch, [&](std::int64_t begin, std::int64_t end, int thread) {
      RowReader reader(request.queries);
      std::vector<Query> queries(end - begin);
      for (std::int64_t at = begin; at < end; ++at) {
        queries[at - begin].best.start(request, at);
        prepare(reader, at, queries[at - begin]);
      }
      Scratch scratch{RowReader(points_), {}, Buffer<double>(std::min(kStripe, padded_rows_))};
      for (std::int64_t first = 0; first < padded_rows_; first += kStripe) {
        for (Query& query : queries) meet(query, first, std::min(kStripe, padded_rows_ - first), scratch);
        if (run.stopping(thread)) return;
      }
      for (std::int64_t at = begin; at < end; ++at) request.deliver(at, queries[at - begin].best.sorted());
    });
  }

 private:
  struct Cursor {
    std::int64_t next;
    std::int64_t end;
    double weight;
  };
  struct Query {
    Entries entries;
    double base = 0;
    std::vector<Cursor> rare;
    std::vector<kernels::WeightedColumn> common;
    BestMatches best;
  };
  struct Scratch {
    RowReader reader;
    Entries entries;
    Buffer<double> overlaps;
  };

  // A column's row in `postings_`, or -1.
  [[nodiscard]] std::int64_t term_of(std::int32_t col) const {
    if (used_columns_.empty()) return col;
    const auto found = std::lower_bound(used_columns_.begin(), used_columns_.end(), col);
    return found != used_columns_.end() && *found == col ? found - used_columns_.begin() : -1;
  }

  void invert(const StoredPoints& points, Run& run) {
    const std::int64_t n_terms = used_columns_.empty() ? points.cols : static_cast<std::int64_t>(used_columns_.size());
    Csr terms(static_cast<std::int32_t>(points.rows), static_cast<std::int32_t>(n_terms), points.indices.size());
    Buffer<double> by_row(terms.size());
    std::copy(points.offsets.begin(), points.offsets.end(), terms.offsets.begin());
    run.for_ranges(points.rows, feature_grain(points_, 8), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      RowReader reader(points_);
      Entries entries;
      for (std::int64_t row = begin; row < end; ++row) {
        bases_[row] = read_row(reader, row, metric_, entries);
        for (std::int32_t place = 0; place < static_cast<std::int32_t>(entries.size()); ++place) {
          const std::int64_t at = terms.offsets[row] + place;
          terms.indices[at] = static_cast<std::int32_t>(term_of(entries[place].first));
          by_row[at] = entries[place].second;
          // A Csr has no room for a double, so it carries the bits of the entry's place in its row.
          std::memcpy(&terms.values[at], &place, sizeof(place));
        }
      }
    });
    std::fill(&bases_[points.rows - 1] + 1, bases_.end(), std::numeric_limits<double>::infinity());
    for (std::int64_t row = 0; row < points.rows; ++row) longest_row_ = std::max(longest_row_, terms.row_size(row));
    postings_ = transpose(terms, run);
    values_ = Buffer<double>(terms.size());
    run.for_ranges(terms.size(), 1 << 17, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = begin; at < end; ++at) {
        std::int32_t place = 0;
        std::memcpy(&place, &postings_.values[at], sizeof(place));
        values_[at] = by_row[terms.offsets[postings_.indices[at]] + place];
      }
    });
    postings_.values = {};
  }

  [[nodiscard]] bool is_common(std::int64_t term) const {
    return postings_.row_size(term) * kDenseColumnDivisor >= padded_rows_;
  }

  void spread_common_columns(Run& run) {
    for (std::int32_t term = 0; term < postings_.rows; ++term) {
      if (is_common(term)) common_terms_.push_back(term);
    }
    const auto count = static_cast<std::int64_t>(common_terms_.size());
    common_ = Buffer<double>(count * padded_rows_);
    run.for_ranges(count, 1 + ((1 << 17) / padded_rows_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t slot = begin; slot < end; ++slot) {
        const std::int64_t term = common_terms_[slot];
        for (std::int64_t at = postings_.offsets[term]; at < postings_.offsets[term + 1]; ++at) {
          common_[(slot * padded_rows_) + postings_.indices[at]] = values_[at];
        }
      }
    });
  }

  void prepare(RowReader& reader, std::int64_t row, Query& query) const {
    query.base = read_row(reader, row, metric_, query.entries);
    for (const auto& [col, value] : query.entries) {
      const std::int64_t term = term_of(col);
      if (term < 0) continue;
      const double weight = metric_ == NeighborMetric::kCosine ? value / 2 : value;
      if (is_common(term)) {
        const auto slot = std::lower_bound(common_terms_.begin(), common_terms_.end(), term) - common_terms_.begin();
        query.common.push_back({&common_[slot * padded_rows_], weight});
      } else if (postings_.row_size(term) > 0) {
        query.rare.push_back({postings_.offsets[term], postings_.offsets[term + 1], weight});
      }
    }
  }

  template <class Overlap>
  void add_rare(Query& query, std::int64_t first, std::int64_t count, double* overlaps, const Overlap& overlap) const {
    const std::int32_t* rows = postings_.indices.data();
    const double* values = values_.data();
    for (Cursor& cursor : query.rare) {
      auto [at, end, weight] = cursor;
      for (; at < end && rows[at] - first < count; ++at) overlaps[rows[at] - first] += overlap(weight, values[at]);
      cursor.next = at;
    }
  }

  // Offers the query the rows from `first` on. Here overlaps are halved: a b, or what a and b share of a side of 0.
  void meet(Query& query, std::int64_t first, std::int64_t count, Scratch& scratch) const {
    const kernels::NeighborKernels& kernels = *kernels::active().neighbors;
    const bool is_manhattan = metric_ == NeighborMetric::kManhattan;
    double* overlaps = scratch.overlaps.data();
    (is_manhattan ? kernels.absolute : kernels.squared)
        .sum_overlaps(query.common.data(), static_cast<std::int64_t>(query.common.size()), first, count, overlaps);
    if (is_manhattan) {
      add_rare(query, first, count, overlaps,
               [](double a, double b) { return std::max(0.0, std::min(std::abs(a), a < 0 ? -b : b)); });
    } else {
      add_rare(query, first, count, overlaps, [](double a, double b) { return a * b; });
    }
    // Rounding moves a key by less than this share of the two bases.
    const double error = 0x1p-51 * static_cast<double>(longest_row_ + query.entries.size() + 4);
    const double* bases = &bases_[first];
    for (std::int64_t at = 0;; ++at) {
      const double limit = (query.best.cutoff().key * (1 + error)) - ((1 - error) * query.base);
      at = kernels.next_near(bases, overlaps, at, count, 1 - error, std::min(limit, 1e300));
      if (at == count) return;
      const auto row = static_cast<std::int32_t>(first + at);
      double key = query.base + bases[at] - (2 * overlaps[at]);
      if (key < kCancellation * (query.base + bases[at])) {
        if (query.best.cutoff().key == 0 && query.best.cutoff().row < row) continue;
        read_row(scratch.reader, row, metric_, scratch.entries);
        key = key_from_differences(query.entries, scratch.entries, metric_);
      }
      query.best.offer({metric_ == NeighborMetric::kCosine ? std::min(key, 2.0) : key, row});
    }
  }

  FeatureMatrix points_;
  NeighborMetric metric_;
  std::int64_t padded_rows_;
  std::int64_t longest_row_ = 0;
  Buffer<double> bases_;                    // padded with infinity
  std::vector<std::int32_t> used_columns_;  // listed only where far more are unused
  Csr postings_;
  Buffer<double> values_;
  std::vector<std::int32_t> common_terms_;
  Buffer<double> common_;  // a padded column for each
};

}  // namespace

std::unique_ptr<const Searcher> make_inverted_index(const StoredPoints& points, Run& run) {
  return std::make_unique<InvertedIndex>(points, run);
}

}  // namespace parlearn::detail
