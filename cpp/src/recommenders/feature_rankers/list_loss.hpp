#pragma once
#include <cstdint>
#include <vector>

#include "core/partial_sums.hpp"

namespace parlearn::detail {

/// A liked or disliked member of a list: one that has a term in the loss. Its weight r is its gain over the list's
/// ideal DCG. "Rivals", as in the option n_rivals, are the items that it is compared with: the negatives. A "slope" is
/// the derivative of the loss with respect to a score or a factor.
struct Target {
  double weight = 0;  ///< r, negated for a dislike.
  double score = 0;
  bool is_rival = false;  ///< It is among the rivals too, with the same score.
  double slope = 0;       ///< Out: the loss's derivative by `score`.
};

/// RoBiRank's loss on one list. With n the list's length, and the scores negated for a dislike:
///   sum over targets of r log2(1 + S),   S = (n - 1) * the mean over other rivals of log2(1 + 2^(rival - target))
/// The rivals are the whole list, or a sample of at least two. Each thread needs its own.
class ListLoss {
 public:
  /// Returns the loss, and fills in the slopes if they are wanted. Gives up, with any result, if `poll` says so.
  double evaluate(std::int64_t list_length, bool wants_slopes, StopPoll& poll);

  std::vector<double> rival_scores;
  std::vector<Target> targets;
  std::vector<float> rival_slopes;  ///< Out, with zeros after the last rival. A target that is a rival has two slopes.

 private:
  double add_terms(double sign, std::int64_t list_length, bool wants_slopes, StopPoll& poll);

  double lowest_ = 0;  ///< Of all the scores.
  double highest_ = 0;
  std::vector<double> powers_;
  std::vector<float> float_powers_;
};

}  // namespace parlearn::detail
