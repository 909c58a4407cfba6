#include "codecs/lasso_codec.hpp"

namespace parlearn::detail {

void check_penalty_search(const ContainerReader& file, const LinearState& state) {
  const auto size = [&](const char* name) { return state.finding(name).size(); };
  const auto is_multiple = [](std::int64_t whole, std::int64_t part) {
    return whole > 0 && part > 0 && whole % part == 0;
  };
  if (state.n_outputs() != 1 || size("alpha") != 1 || size("l1_ratio") != 1 ||
      !is_multiple(size("alphas"), size("l1_ratios")) || !is_multiple(size("mse_path"), size("alphas"))) {
    file.refuse("its record of cross-validation has the wrong size");
  }
}

}  // namespace parlearn::detail
