#include "linalg/coefficients.hpp"

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {

MatrixView<const double> Coefficients::read(std::int64_t begin, std::int64_t end, std::vector<double>& scratch) const {
  const std::int64_t first = begin * cols;
  const std::int64_t count = (end - begin) * cols;
  if (doubles == nullptr) {
    scratch.assign(floats + first, floats + first + count);
  } else if (floats == nullptr || kernels::active().dense->rounds_to(doubles + first, floats + first, count)) {
    return {doubles + first, end - begin, cols};
  } else {
    scratch.resize(count);
    for (std::int64_t at = 0; at < count; ++at) scratch[at] = (*this)[first + at];
  }
  return {scratch.data(), end - begin, cols};
}

MatrixView<const float> Coefficients::read(std::int64_t begin, std::int64_t end, std::vector<float>& scratch) const {
  if (floats != nullptr) return {floats + (begin * cols), end - begin, cols};
  scratch.assign(doubles + (begin * cols), doubles + (end * cols));
  return {scratch.data(), end - begin, cols};
}

}  // namespace parlearn::detail
