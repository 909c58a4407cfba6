#pragma once
#include <cstdint>
#include <vector>

namespace parlearn::detail {

/// The number of components with the most evidence (Minka, "Automatic choice of dimensionality for PCA", 2000), from
/// all the squared singular values of `n_rows` centred rows, falling. It is below their number, unless that is 1.
std::int64_t likeliest_dimension(const std::vector<double>& squares, std::int64_t n_rows);

}  // namespace parlearn::detail
