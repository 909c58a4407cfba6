#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace parlearn {

/// The index of an id that a model has never seen.
inline constexpr std::int32_t kUnknown = -1;

/// Translates between a user's own ids, integers or text, and indices from 0. Immutable and cheap to copy.
/// Asking for text where ids are integers, or the reverse, throws std::invalid_argument.
class IdMap {
 public:
  IdMap();
  /// Id `ids[i]` gets index i. A repeated id throws std::invalid_argument.
  explicit IdMap(std::vector<std::int64_t> ids);
  explicit IdMap(const std::vector<std::string>& ids);
  /// The integers 0 to size - 1, each its own index.
  [[nodiscard]] static IdMap range(std::int32_t size);

  [[nodiscard]] std::int32_t size() const;
  [[nodiscard]] bool is_text() const;
  /// The id's index, or kUnknown.
  [[nodiscard]] std::int32_t find(std::int64_t id) const;
  [[nodiscard]] std::int32_t find(std::string_view id) const;
  /// The id at an index.
  [[nodiscard]] std::int64_t integer(std::int32_t index) const;
  [[nodiscard]] std::string_view text(std::int32_t index) const;

 private:
  struct Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace parlearn
