#pragma once
// What every way of searching shares. Searches rank by a key: the square of a Euclidean distance, or another distance.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

struct Match {
  double key;
  std::int32_t row;

  bool operator<(const Match& other) const { return key < other.key || (key == other.key && row < other.row); }
};

struct Request {
  FeatureMatrix queries;
  bool of_points = false;  ///< Query i is point i, which does not count as its own neighbour.
  std::int64_t k = 0;      ///< 0 asks for every point up to `largest_key`.
  double largest_key = std::numeric_limits<double>::max();
  /// Takes a query's matches, in order. Called once for each query, from any thread.
  std::function<void(std::int64_t query, Span<const Match> matches)> deliver;
};

/// One query's best matches so far. The outcome does not depend on the order of the offers.
class Shortlist {
 public:
  void start(const Request& request, std::int64_t query) {
    matches_.clear();
    k_ = request.k;
    own_row_ = request.of_points ? query : -1;
    cutoff_ = {request.largest_key, std::numeric_limits<std::int32_t>::max()};
  }

  /// Only what comes before this can still enter.
  [[nodiscard]] const Match& cutoff() const { return cutoff_; }

  /// Returns whether it entered.
  bool offer(const Match& match) {
    if (!(match < cutoff_) || match.row == own_row_) return false;
    const bool was_full = is_full();
    if (!was_full) matches_.push_back(match);
    if (stays_sorted()) {
      auto place = matches_.end() - 1;
      for (; place != matches_.begin() && match < place[-1]; --place) *place = place[-1];
      *place = match;
      if (is_full()) cutoff_ = matches_.back();
    } else if (is_full()) {
      was_full ? replace_top(match) : std::make_heap(matches_.begin(), matches_.end());
      cutoff_ = matches_.front();
    }
    return true;
  }

  /// Ends the search.
  Span<const Match> sorted() {
    if (!stays_sorted()) std::sort(matches_.begin(), matches_.end());
    return matches_;
  }

 private:
  [[nodiscard]] bool is_full() const { return k_ > 0 && static_cast<std::int64_t>(matches_.size()) == k_; }
  // Insertion beats a heap on short lists.
  [[nodiscard]] bool stays_sorted() const { return k_ > 0 && k_ <= 64; }

  void replace_top(const Match& match) {
    std::int64_t hole = 0;
    for (std::int64_t child = 1; child < k_; child = (2 * hole) + 1) {
      child += child + 1 < k_ && matches_[child] < matches_[child + 1] ? 1 : 0;
      if (matches_[child] < match) break;
      matches_[hole] = matches_[child];
      hole = child;
    }
    matches_[hole] = match;
  }

  std::vector<Match> matches_;
  std::int64_t k_ = 0;
  std::int64_t own_row_ = -1;
  Match cutoff_{};
};

/// An arrangement of points, which must outlive it.
class Searcher {
 public:
  virtual ~Searcher() = default;
  virtual void search(const Request& request, Run& run) const = 0;
};

/// The most features that a kd-tree takes.
inline constexpr std::int64_t kMaxTreeFeatures = 32;

/// For dense points, and not for the cosine.
std::unique_ptr<const Searcher> make_kd_tree(const StoredPoints& points, Run& run);
/// For dense points. Bounds come from a projection on the columns of `basis`, which are orthonormal, if it has any.
std::unique_ptr<const Searcher> make_block_search(const StoredPoints& points, Matrix basis, Run& run);
/// For sparse points.
std::unique_ptr<const Searcher> make_inverted_index(const StoredPoints& points, Run& run);

}  // namespace parlearn::detail
