#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "parlearn/corpus.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// WordRank (Ji, Yun, Yanardag, Matsushima and Vishwanathan, 2016) ranks each word's contexts. It minimises
///   sum over w, c of  r_wc rho((S_wc + beta) / alpha),   S_wc = sum over c' != c of l(u_w . (v_c - v_c'))
/// where r_wc = min(1, (X_wc / 100)^0.75), with X less what chance explains. A word's vector is u_w + v_w, centred and
/// half whitened.
struct WordRankOptions : CorpusOptions {
  std::int64_t n_factors = 100;
  /// l(t): "hinge" for max(0, 1 - t), or "logistic" for log2(1 + 2^-t).
  std::string loss = "hinge";
  /// rho(z): "log" for log2(1 + z), "dcg" for 1 - 1 / log2(2 + z), or "power" for 2 (1 - z^-0.5).
  std::string rank_transform = "log";
  double alpha = 100;
  double beta = 99;
  std::optional<double> learning_rate;  ///< Left empty, 0.4 for the hinge and 0.8 for the logistic loss.
  std::optional<int> max_iter;          ///< Passes. Left empty, 30, or up to 100 for a small corpus.
  std::uint64_t random_state = 0;
};

}  // namespace parlearn
