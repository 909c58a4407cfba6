// Times eigenpairs of the Laplacian of a box of cells.
#include <array>

#include "common/harness.hpp"
#include "parlearn/eigsh.hpp"

namespace parlearn::bench {
namespace {

void time_lanczos(const Flags& flags) {
  const std::array<std::int64_t, 3> sides{flags.number("--length"), flags.number("--width"), flags.number("--height")};
  if (*std::min_element(sides.begin(), sides.end()) < 1 || 1.0 * sides[0] * sides[1] * sides[2] > 1e8) {
    throw std::invalid_argument("the box must have from 1 to 1e8 cells");
  }
  const std::int64_t size = sides[0] * sides[1] * sides[2];
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  for (std::int64_t cell = 0; cell < size; ++cell) {
    std::int64_t step = 1;
    for (const std::int64_t side : sides) {
      const std::int64_t place = cell / step % side;
      if (place > 0) indices.push_back(cell - step);
      if (place + 1 < side) indices.push_back(cell + step);
      step *= side;
    }
    values.resize(indices.size(), -1);
    values.push_back(static_cast<std::int64_t>(indices.size()) - offsets.back());
    indices.push_back(cell);
    offsets.push_back(static_cast<std::int64_t>(indices.size()));
  }

  EigshOptions options;
  options.k = flags.number("--k");
  options.which = flags.text("--which");
  options.tol = flags.number<double>("--tol");
  const SparseView laplacian{size, size, offsets, indices, values};
  Eigenpairs pairs;
  const double seconds = flags.median_seconds([&] { pairs = eigsh(laplacian, options, flags.context()); });
  std::cout << "median " << seconds << " s, " << pairs.n_iter << " iterations, values from " << pairs.values.front()
            << " to " << pairs.values.back() << ", largest residual "
            << *std::max_element(pairs.residuals.begin(), pairs.residuals.end())
            << (pairs.converged ? "\n" : ", not converged\n");
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run_on(
      "a generated mesh", argc, argv,
      {{"--length", "65"}, {"--width", "64"}, {"--height", "63"}, {"--k", "16"}, {"--which", "SA"}, {"--tol", "1e-6"}},
      parlearn::bench::time_lanczos);
}
