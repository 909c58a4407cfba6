#pragma once
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "recommenders/feature_rankers/penalized_fit.hpp"
#include "recommenders/feature_rankers/rival_lists.hpp"
#include "recommenders/feature_rankers/standardized_side.hpp"

namespace parlearn::detail {

/// The scores Z_users M Z_items' as a product of factors. The side with fewer features is its own factors. The wider
/// side is multiplied by the weights, which are M or its transpose, so its features are never made dense.
class BilinearScores {
 public:
  struct Source {
    FeatureMatrix features;  ///< Checked.
    std::vector<std::int32_t> trained_rows;
    const char* name;
  };

  /// Throws std::invalid_argument if the items' features are all constant.
  BilinearScores(const Source& users, const Source& items, Run& run);

  /// For each weight, the product of the mean squares of its user feature and its item feature.
  [[nodiscard]] std::vector<double> variances() const;

  /// The losses keep a reference to this object. Held-out events may be of any rows, and have no gradient.
  [[nodiscard]] RankingLoss training_loss(std::shared_ptr<const RivalLists> lists) const;
  [[nodiscard]] RankingLoss held_out_loss(std::shared_ptr<const RivalLists> lists) const;

  /// The users', then the items'.
  [[nodiscard]] std::pair<Projection, Projection> projections(const std::vector<double>& weights) const;

 private:
  [[nodiscard]] Projection narrow_projection() const;
  double evaluate(const RivalLists& lists, const Matrix& wide_factors, double* slopes) const;

  Run& run_;
  WhichSide wide_side_;
  const Source& wide_source_;
  StandardizedSide wide_;
  StandardizedSide narrow_;
  Matrix narrow_factors_;
};

}  // namespace parlearn::detail
