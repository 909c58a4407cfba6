#pragma once
#include <cstdint>
#include <variant>

#include "parlearn/implicit_als.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "parlearn/robirank.hpp"

namespace parlearn::detail {

/// Which kind of factor model it is, and how it was trained.
using ModelSettings = std::variant<MatrixFactorizationOptions, ImplicitAlsOptions, RoBiRankOptions>;

inline std::int64_t n_factors_of(const ModelSettings& settings) {
  return std::visit([](const auto& options) { return options.n_factors; }, settings);
}

/// The others rank items, and their scores have no unit.
inline bool predicts_ratings(const ModelSettings& settings) {
  return std::holds_alternative<MatrixFactorizationOptions>(settings);
}

}  // namespace parlearn::detail
