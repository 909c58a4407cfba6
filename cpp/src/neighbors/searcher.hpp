#pragma once
// The interface of all search algorithms. They rank by keys, which increase with distance (see neighbors/metric.hpp).
#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "neighbors/partition.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

struct Match {
  double key;
  std::int32_t row;

  bool operator<(const Match& other) const {
    return __builtin_expect(key == other.key, 0) != 0 ? row < other.row : key < other.key;
  }
};

inline constexpr std::int64_t kGrowthStep = 1024;

struct Request {
  [[nodiscard]] double largest_key(std::int64_t query) const {
    return largest_keys[largest_keys.size() > 1 ? query : 0];
  }

  FeatureMatrix queries;
  bool of_points = false;  ///< Query i is point i, which does not count as its own neighbour.
  std::int64_t k = 0;      ///< 0 asks for every point up to the query's largest key.
  std::vector<double> largest_keys{std::numeric_limits<double>::max()};  ///< One for all the queries, or one for each.
  /// Takes a query's matches, in order. Called once for each query, from any thread.
  std::function<void(std::int64_t query, Span<const Match> matches)> deliver;
  /// Without a `k`: told of each kGrowthStep matches that a query gathers, so that it can throw before memory runs out.
  std::function<void(std::int64_t count)> on_growth;
};

/// One query's best matches so far. The outcome does not depend on the order of the offers.
class BestMatches {
 public:
  void start(const Request& request, std::int64_t query) {
    matches_.clear();
    request_ = &request;
    k_ = request.k;
    own_row_ = request.of_points ? query : -1;
    cutoff_ = {request.largest_key(query), std::numeric_limits<std::int32_t>::max()};
  }

  /// Only what comes before this can still enter.
  [[nodiscard]] const Match& cutoff() const { return cutoff_; }

  /// Returns whether it entered.
  bool offer(const Match& match) {
    if (!(match < cutoff_) || match.row == own_row_) return false;
    if (stays_sorted()) {
      if (size() < k_) matches_.emplace_back();
      auto place = matches_.end() - 1;
      for (; place != matches_.begin() && match < place[-1]; --place) *place = place[-1];
      *place = match;
      if (size() == k_) cutoff_ = matches_.back();
    } else {
      matches_.push_back(match);
      if (k_ == 0 && size() % kGrowthStep == 0) request_->on_growth(kGrowthStep);
      if (size() == k_ || size() == k_ + (k_ / 2)) trim();
    }
    return true;
  }

  /// Brings the cutoff up to date. Long lists lag, since choosing among many matches at once is cheaper than a heap.
  void trim() {
    if (k_ == 0 || size() < k_ || stays_sorted()) return;
    select_nth(matches_.data(), &matches_[k_ - 1], matches_.data() + size());
    matches_.resize(k_);
    cutoff_ = matches_.back();
  }

  /// Ends the search.
  Span<const Match> sorted() {
    if (stays_sorted()) return matches_;
    trim();
    sort_distinct(matches_.data(), matches_.data() + size());
    return matches_;
  }

 private:
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(matches_.size()); }
  [[nodiscard]] bool stays_sorted() const { return k_ > 0 && k_ <= 48; }

  std::vector<Match> matches_;
  const Request* request_ = nullptr;
  std::int64_t k_ = 0;
  std::int64_t own_row_ = -1;
  Match cutoff_{};
};

/// A search structure over points, which must outlive it.
class Searcher {
 public:
  virtual ~Searcher() = default;
  virtual void search(const Request& request, Run& run) const = 0;
};

/// For dense points, and the Minkowski distances.
std::unique_ptr<const Searcher> make_kd_tree(const StoredPoints& points, Run& run);
/// For dense points. Bounds come from a projection on the columns of `basis`, which are orthonormal, if it has any.
std::unique_ptr<const Searcher> make_block_search(const StoredPoints& points, Matrix basis, Run& run);
/// These two give the results of the kd-tree and of the block search, with nothing built beforehand. The first is not
/// for a general Minkowski distance.
std::unique_ptr<const Searcher> make_leaf_scan(const StoredPoints& points);
std::unique_ptr<const Searcher> make_linear_scan(const StoredPoints& points);
/// Does the linear scan bound the keys of this many queries by a float32 product, or compute them all?
bool scans_by_product(const StoredPoints& points, std::int64_t n_queries);
/// One of those scans, until the queries so far would have paid for its index.
std::unique_ptr<const Searcher> make_deferred_index(const StoredPoints& points, bool uses_tree);
/// For sparse points.
std::unique_ptr<const Searcher> make_inverted_index(const StoredPoints& points, Run& run);
/// For the haversine.
std::unique_ptr<const Searcher> make_sphere_search(const StoredPoints& points, Run& run);
/// For the Hamming and Jaccard distances.
std::unique_ptr<const Searcher> make_bit_scan(const StoredPoints& points, Run& run);
/// For queries that are distances. Throws std::invalid_argument if a sparse one stores fewer than k.
std::unique_ptr<const Searcher> make_selection();

}  // namespace parlearn::detail
