#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// The word that has this row of the rank's pairs.
inline std::int64_t word_of_row(std::int64_t row, const Run& run) {
  return (row * run.ranks().size()) + run.ranks().rank();
}

/// Collective. For every word, the sum of its row, on whichever rank that is.
std::vector<double> totals_by_word(const Csr& pairs, Run& run);

/// Turns the counts X into the weights r, given their totals_by_word.
void weigh_pairs(Csr& pairs, const std::vector<double>& totals, Run& run);

}  // namespace parlearn::detail
