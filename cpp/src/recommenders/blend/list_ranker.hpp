#pragma once
// The ranker: an ensemble of networks with one hidden layer, in place of the linear score of RoBiRank's feature form. A
// member has kUnitsPerMember units, of which the first is linear and the others are ReLUs: f(x) = sum over units k of
// out_k act(x . W_k + b_k).
#include <cstdint>
#include <functional>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

inline constexpr std::int64_t kUnitsPerMember = 32;
inline constexpr std::int64_t kMembers = 4;
inline constexpr int kRankerPasses = 5;

struct RankerNetwork {
  /// One member, with only its linear unit in use.
  static RankerNetwork linear(Span<const float> weights, std::int64_t units = kUnitsPerMember);

  [[nodiscard]] std::int64_t n_features() const { return layers.rows() - 2; }
  [[nodiscard]] const float* biases() const { return layers.row(n_features()); }
  [[nodiscard]] const float* outputs() const { return layers.row(n_features() + 1); }

  /// A row's score does not depend on the other rows. `hidden` is left holding the activations.
  void score(MatrixView<const float> features, std::vector<float>& hidden, std::vector<float>& scores) const;

  Matrix layers;  ///< W with a row for each feature, then b, then out. A column is a unit.
};

/// One training example: a query's targets (its held-out likes) and a sample of its other candidates as negatives.
struct RankedList {
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(offsets.size()); }
  [[nodiscard]] MatrixView<const float> rows() const {
    return {features.data(), size(), static_cast<std::int64_t>(features.size()) / size()};
  }

  std::vector<float> features;  ///< The targets' rows come first.
  std::vector<float> offsets;   ///< Minus the logarithm of each row's probability of being sampled as a negative.
  std::int64_t n_targets = 0;
  float weight = 1;  ///< Of each target.
  int fold = 0;      ///< The member that never trains on it.
};

/// weight * sum over targets t of ln(1 + sum over negatives j of exp(s_j - s_t)), with s = f + offset.
/// If `gradient` is not null, this adds the gradient to it, in the shape of the layers.
class NetworkLoss {
 public:
  double operator()(const RankerNetwork& network, const RankedList& list, Matrix* gradient);

 private:
  std::vector<float> hidden_;
  std::vector<float> scores_;
};

/// Trains kMembers networks from the linear one `start`. Each keeps the pass that did best on its own fold, so with few
/// lists they stay near the start. on_pass gets the mean loss on those folds. The lists' features are changed.
std::vector<RankerNetwork> train_members(std::vector<RankedList>& lists, Span<const float> start, std::uint64_t seed,
                                         Run& run, const std::function<void(double)>& on_pass);

/// One network whose score is the members' mean.
RankerNetwork average_members(const std::vector<RankerNetwork>& members);

}  // namespace parlearn::detail
