#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// What a model of implicit feedback learns: score(u, i) = users[u].items[i].
struct Factors {
  Matrix users;
  Matrix items;
};

/// 1 for each row that was taken from an earlier model. Both are empty for a cold start.
struct WarmRows {
  [[nodiscard]] bool empty() const { return items.empty(); }  // a rank may have no user

  std::vector<std::uint8_t> users;
  std::vector<std::uint8_t> items;
};

/// Collective. A row for each user and item of `events`, with independent entries of this deviation.
Factors random_factors(const Csr& events, std::int64_t n_factors, double deviation, std::uint64_t seed, Run& run);

Factors copy_factors(const Factors& factors, Run& run);

/// Rows in a task that touches each factor once.
inline std::int64_t row_grain(const Matrix& matrix) { return 1 + ((1 << 16) / matrix.stride()); }

}  // namespace parlearn::detail
