#pragma once
// The low end of a whole graph's spectrum, from its components one by one.
#include <cstdint>
#include <functional>
#include <vector>

#include "spectral/laplacian.hpp"

namespace parlearn::detail {

/// Eigenvalues beyond those that are used, in which to look for a gap.
inline constexpr std::int64_t kSpareModes = 5;

/// One eigenpair. Its vector is zero outside its component.
struct Mode {
  double value;
  std::int64_t component;
  std::int64_t column;
};

struct Spectrum {
  /// The `n_used` modes that make the embedding, then the others, each in ascending order.
  [[nodiscard]] std::vector<Mode> arranged(std::int64_t n_used) const;

  std::vector<Eigenpairs> components;
  /// Every component's first, so that none goes without, then the lowest of the rest.
  std::vector<Mode> modes;
};

/// Calls visit(node, entry) along a mode's unit vector.
template <class Visit>
void for_each_entry(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode, const Visit& visit) {
  const Eigenpairs& pairs = spectrum.components[mode.component];
  const Span<const std::int32_t> nodes = problem.components.nodes_in(mode.component);
  for (std::int64_t row = 0; row < nodes.size(); ++row) {
    visit(nodes[row], pairs.vectors[(row * pairs.values.size()) + mode.column]);
  }
}

struct SpectrumRequest {
  std::int64_t n_components;  ///< How many connected components, from the largest.
  std::int64_t n_modes;       ///< At least as many. Fewer are found if there are fewer nodes.
  std::int64_t n_spare;       ///< The last few only show the eigengap, and in a large graph may be rough.
  /// How many of the modes will be used.
  std::function<std::int64_t(const Spectrum&)> n_used;
};

/// Chooses options.regularization if it is unset, and sets problem.tau.
Spectrum find_spectrum(LaplacianProblem& problem, const SpectrumRequest& request, SpectralOptions& options, Run& run);

/// The number of clusters that the eigengap points to: at least 2, if there are that many modes.
std::int64_t suggest_n_clusters(const LaplacianProblem& problem, const Spectrum& spectrum);

/// The ratio across the gap that follows `count` modes: about 1 if there is none, and 0 if there are more components.
double gap_ratio(const LaplacianProblem& problem, const Spectrum& spectrum, std::int64_t count);

/// Is a mode's participation ratio under a tenth of its component's size / n_used?
bool is_localized(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode, std::int64_t n_used);

/// Is the last of `count` modes level with the spare ones, as those of a random graph are?
bool reaches_bulk(const Spectrum& spectrum, std::int64_t count);

/// Is the gap after `count` modes far wider than the spread of the modes beyond it? So it is after communities, but not
/// in a mesh.
bool gap_stands_out(const Spectrum& spectrum, std::int64_t count);

}  // namespace parlearn::detail
