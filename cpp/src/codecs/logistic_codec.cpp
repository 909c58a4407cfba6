#include "codecs/logistic_codec.hpp"

namespace parlearn::detail {

LogisticRegressionCV Codec<LogisticRegressionCV>::decode(const ContainerReader& file) {
  LogisticRegressionCV model = LinearCodec::decode(file);
  const LinearState& state = LinearAccess::state(model);
  const auto size = [&](const char* name) { return state.finding(name).size(); };
  const auto quotient = [](std::int64_t whole, std::int64_t part) {
    return part > 0 && whole % part == 0 ? whole / part : 0;
  };
  const std::int64_t n_folds = quotient(quotient(size("scores"), size("Cs")), size("l1_ratios"));
  if (n_folds == 0 || size("n_iter") != size("scores") ||
      quotient(size("coefs_paths"), size("scores")) != state.n_outputs() * (state.n_features + 1)) {
    file.refuse("its record of cross-validation has the wrong size");
  }
  return model;
}

}  // namespace parlearn::detail
