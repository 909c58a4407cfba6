#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/bilinear_ranker.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument, with `name`, unless there is an id for each row, or none.
void check_row_ids(const FeatureTable& table, const std::string& name);

/// The users or the items of a fit, each with its features: the caller's table, or else a feature for each id.
class SideTable {
 public:
  /// `noun` is "user" or "item". `event_ids` is the training data's, and its indices are below `n_indices`.
  SideTable(const std::optional<FeatureTable>& given, const IdMap& event_ids, std::int32_t n_indices, std::string noun,
            Run& run);
  SideTable(const SideTable&) = delete;  // the features may view its own arrays
  SideTable& operator=(const SideTable&) = delete;

  [[nodiscard]] const FeatureMatrix& features() const { return features_; }
  [[nodiscard]] const IdMap& ids() const { return ids_; }
  [[nodiscard]] bool by_id() const { return !indices_.empty(); }
  [[nodiscard]] std::string name() const { return noun_ + "_features"; }

  /// The row for each of some events' checked indices. An id with no row is kUnknown if by_id(), and otherwise throws
  /// std::invalid_argument.
  [[nodiscard]] Buffer<std::int32_t> rows_of(Span<const std::int32_t> indices, const IdMap& event_ids,
                                             std::int32_t n_indices, Run& run) const;

 private:
  std::string noun_;
  std::vector<std::int32_t> indices_;
  std::vector<float> ones_;
  FeatureMatrix features_;
  IdMap ids_;
};

}  // namespace parlearn::detail
