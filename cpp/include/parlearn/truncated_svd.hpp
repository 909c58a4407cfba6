#pragma once
#include <cstdint>
#include <filesystem>
#include <string>

#include "parlearn/component_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

struct TruncatedSVDOptions {
  std::int64_t n_components = 2;  ///< At most the number of columns. With fewer rows than this, it is their number.
  /// A hint. "arpack" takes the quickest exact method. So does "auto", but on large dense data it may stop early, as
  /// "randomized". "randomized" takes an approximate one where that is quicker than a direct one.
  std::string algorithm = "auto";
  int n_iter = 5;                   ///< The power steps of "randomized".
  std::int64_t n_oversamples = 10;  ///< Its vectors beyond n_components.
  double tol = 0;                   ///< Lanczos aims for relative residuals of tol^2, or with 0, for full accuracy.
  std::uint64_t random_state = 0;
};

/// The leading right singular vectors of a matrix that is not centred.
class TruncatedSVD : public ComponentModel {
 public:
  /// The options that it was fitted with.
  [[nodiscard]] const TruncatedSVDOptions& settings() const { return settings_; }

 private:
  friend struct detail::DecompositionAccess;
  TruncatedSVD(std::shared_ptr<const detail::Decomposition> state, TruncatedSVDOptions settings);
  TruncatedSVDOptions settings_;
};

/// Dense rows are not copied, and sparse ones stay sparse. The bits are the same on any number of threads.
/// Throws std::invalid_argument on a bad option or bad features; also MemoryLimitError and Interrupted.
[[nodiscard]] TruncatedSVD fit_truncated_svd(const FeatureMatrix& rows, const TruncatedSVDOptions& options = {},
                                             const RunContext& context = {});

void save(const TruncatedSVD& model, const std::filesystem::path& path);
template <>
[[nodiscard]] TruncatedSVD load<TruncatedSVD>(const std::filesystem::path& path);

}  // namespace parlearn
