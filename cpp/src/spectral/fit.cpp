// Fits the spectral models. A clustering solves the graph as given and then, for options left to their defaults, tries
// variants (more neighbours, compressed weights, dangling sets removed), judged mainly by the eigengap.
#include "spectral/fit.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/feature_rows.hpp"
#include "linalg/signs.hpp"
#include "spectral/affinity.hpp"
#include "spectral/labels.hpp"
#include "spectral/placement.hpp"
#include "spectral/trimming.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

using std::to_string;

constexpr std::int64_t kInitialNeighbors = 10;
// An unbroken line of points shows a gap_ratio of up to 2.5.
constexpr double kClearRatio = 3;

void check_input(const SpectralInput& input, SpectralOptions& settings, Run& run) {
  const std::int64_t rows = input.matrix.rows();
  const Affinity affinity = affinity_of(settings);
  if (rows == 1) throw std::invalid_argument("the data has 1 sample, but a graph needs at least 2");
  if (!settings.n_neighbors) {
    settings.n_neighbors = std::clamp<std::int64_t>(rows / 10, std::clamp<std::int64_t>(rows / 2, 2, 10), 100);
  }
  require_graph_memory(rows, settings);
  check_features(input.matrix, "X", run);
  if (!takes_points(affinity) && input.matrix.cols() != rows) {
    throw std::invalid_argument("with affinity='" + settings.affinity + "', X must be a square matrix, not " +
                                to_string(rows) + " x " + to_string(input.matrix.cols()));
  }
  if (affinity == Affinity::kNeighbors && *settings.n_neighbors > rows) {
    throw OptionError(option("n_neighbors") + " is " + to_string(*settings.n_neighbors) + ", but the data has only " +
                      to_string(rows) + " samples");
  }
  if (input.node_ids && input.node_ids->size() != rows) {
    throw std::invalid_argument("there are " + to_string(input.node_ids->size()) + " node ids, but X has " +
                                to_string(rows) + " rows");
  }
}

void check_count(const char* name, std::int64_t count, std::int64_t most, std::int64_t rows) {
  constexpr double kCopies = 4;
  require_memory(kCopies * sizeof(double) * static_cast<double>(count) * static_cast<double>(rows),
                 option(name, to_string(count)) + " on " + to_string(rows) + " samples");
  if (count > most) {
    throw OptionError(option(name) + " is " + to_string(count) + ", but " + to_string(rows) +
                      " samples allow at most " + to_string(most));
  }
}

std::int64_t max_clusters_of(const SpectralClusteringOptions& settings, std::int64_t rows) {
  return settings.n_clusters.value_or(std::min(settings.max_clusters, rows));
}

// How the graph that is solved differs from the one that the model keeps.
struct GraphEdits {
  [[nodiscard]] bool is_empty() const { return weight_scale == 0 && left_out.empty(); }

  double weight_scale = 0;
  NodeMask left_out;
};

// The steps that both models take.
class GraphAnalysis {
 public:
  GraphAnalysis(const SpectralInput& input, SpectralOptions& settings, const GraphEdits& edits, SpectralState& state,
                Run& run)
      : settings_(settings),
        state_(state),
        run_(run),
        first_duplicates_(build_graph(input.matrix, settings, state, run)),
        edited_(edits.is_empty() ? std::optional<Weights>()
                                 : edited_graph(state.graph, edits.weight_scale, edits.left_out, run)),
        problem_{edited_ ? *edited_ : state.graph, laplacian_of(settings), {}, {}} {
    problem_.degrees = degrees_of(problem_.graph, run);
    problem_.components = find_components(problem_.graph, problem_.degrees, {}, run);
    if (!edits.left_out.empty()) untrimmed_ = find_components(state.graph, degrees_of(state.graph, run), {}, run);
    state.weight_scale = edits.weight_scale;
    state.node_ids = input.node_ids;
    if (input.kernel_points) {
      check_features(*input.kernel_points, "X", run);
      state.points = std::make_shared<const NeighborIndex>(*input.kernel_points, NeighborSearchOptions{}, run);
    }
  }

  [[nodiscard]] const LaplacianProblem& problem() const { return problem_; }

  [[nodiscard]] std::int64_t n_distinct() const {
    std::int64_t count = 0;
    for (std::size_t node = 0; node < first_duplicates_.size(); ++node)
      count += first_duplicates_[node] == static_cast<std::int32_t>(node) ? 1 : 0;
    return count;
  }

  // How many components are not too small for one of `n_vectors`.
  [[nodiscard]] std::int64_t count_large(std::int64_t n_vectors) const {
    return problem_.components.count_from(min_size(n_vectors));
  }

  // Sets small components aside, and returns how many of the others fit in `n_slots`. They hold `n_needed` nodes.
  std::int64_t choose_components(std::int64_t n_slots, std::int64_t n_needed) {
    Components& components = problem_.components;
    settings_.min_component_size = min_size(std::max(n_slots, n_needed));
    components.n_large = components.count_from(*settings_.min_component_size);
    const std::int64_t count = std::min(components.n_large, n_slots);
    if (components.offsets[count] < n_needed) {
      throw OptionError(to_string(n_needed) + " eigenvectors are needed, but the connected components that " +
                        "are kept hold only " + to_string(components.offsets[count]) +
                        " nodes; ask for fewer, or lower " + option("min_component_size"));
    }
    GraphReport& report = state_.report;
    const std::int64_t n_large = whole().count_from(*settings_.min_component_size);
    report.n_connected = whole().count();
    report.n_small = whole().count() - n_large;
    report.n_small_nodes = whole().nodes_in(n_large, whole().count()).size();
    return count;
  }

  Spectrum solve(const SpectrumRequest& request) { return find_spectrum(problem_, request, settings_, run_); }

  // Gives a row to the nodes beyond the first `n_placed` components, and returns every node's source.
  std::vector<std::int32_t> finish(std::int64_t n_placed) {
    state_.report.n_grouped = problem_.components.n_large - n_placed;
    const NeighborIndex* points = state_.takes_points ? state_.points.get() : nullptr;
    std::vector<std::int32_t> sources = find_sources(problem_.components, n_placed, first_duplicates_, points, run_);
    if (untrimmed_ && points == nullptr) attach_by_edges(state_.graph, sources, run_);
    copy_from_sources(sources, state_);
    make_largest_entries_positive({state_.vectors.row(0), state_.vectors.rows, state_.vectors.cols}, 0, run_);
    return sources;
  }

 private:
  [[nodiscard]] const Components& whole() const { return untrimmed_ ? *untrimmed_ : problem_.components; }

  [[nodiscard]] std::int64_t min_size(std::int64_t n_vectors) const {
    const bool is_network = affinity_of(settings_) == Affinity::kPrecomputed;
    return settings_.min_component_size.value_or(default_min_component_size(whole(), n_vectors, is_network));
  }

  SpectralOptions& settings_;
  SpectralState& state_;
  Run& run_;
  std::vector<std::int32_t> first_duplicates_;
  std::optional<Weights> edited_;
  LaplacianProblem problem_;
  std::optional<Components> untrimmed_;
};

void drop_first_column(SpectralState& state, Run& run) {
  Coordinates rest(state.vectors.rows, state.vectors.cols - 1);
  run.for_ranges(rest.rows, rest.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) std::copy_n(state.vectors.row(row) + 1, rest.cols, rest.row(row));
  });
  state.vectors = std::move(rest);
  state.eigenvalues.erase(state.eigenvalues.begin());
  state.residuals.erase(state.residuals.begin());
}

// One variant of a clustering, solved up to its spectrum. It resolves its own copy of the options.
struct CandidateFit {
  CandidateFit(const SpectralInput& input, SpectralClusteringOptions options, GraphEdits changes, Run& run)
      : settings(std::move(options)), edits(std::move(changes)), analysis(input, settings, edits, state, run) {
    const LaplacianProblem& problem = analysis.problem();
    const std::int64_t max_clusters = max_clusters_of(settings, input.matrix.rows());
    // A component's first vector is constant, and cannot split it.
    if (settings.n_components && settings.n_components < settings.n_clusters && !problem.laplacian.is_signed &&
        *settings.n_components < 2 * analysis.count_large(max_clusters)) {
      settings.n_components = settings.n_clusters;
    }
    const std::int64_t max_vectors = settings.n_components.value_or(max_clusters);
    const std::int64_t n_needed = std::max(settings.n_clusters.value_or(1), settings.n_components.value_or(1));
    n_placed = analysis.choose_components(std::min(max_clusters, max_vectors), n_needed);
    const auto suggested = [&](const Spectrum& found) {
      return std::min(suggest_n_clusters(problem, found), analysis.n_distinct());
    };
    const auto n_clusters = [&](const Spectrum& found) {
      if (settings.n_clusters) return *settings.n_clusters;
      return std::min<std::int64_t>({suggested(found), max_clusters, problem.components.offsets[n_placed]});
    };
    const auto n_used = [&](const Spectrum& found) { return settings.n_components.value_or(n_clusters(found)); };
    const std::int64_t n_spare = settings.n_clusters ? kSpareModes : 1;
    spectrum = analysis.solve({n_placed, std::max(max_clusters, max_vectors) + n_spare, n_spare, n_used});
    state.suggested_n_clusters = suggested(spectrum);
    settings.n_clusters = n_clusters(spectrum);
    settings.n_components = n_used(spectrum);
    ratio = gap_ratio(problem, spectrum, *settings.n_clusters);
  }

  [[nodiscard]] const Components& components() const { return analysis.problem().components; }

  [[nodiscard]] bool has_clear_gap() const { return gap_stands_out(spectrum, *settings.n_clusters); }

  [[nodiscard]] std::int64_t n_localized() const {
    const std::int64_t n_used = *settings.n_components;
    return std::count_if(spectrum.modes.begin(), spectrum.modes.begin() + n_used,
                         [&](const Mode& mode) { return is_localized(analysis.problem(), spectrum, mode, n_used); });
  }

  // Ends the fit, and frees the spectrum.
  void label(Run& run) {
    const LaplacianProblem& problem = analysis.problem();
    state.report.fragile = state.is_thin && settings.n_clusters > 1 && ratio > 0 && ratio < kClearRatio;
    const std::vector<Mode> modes = spectrum.arranged(*settings.n_components);
    place_modes(problem, std::exchange(spectrum, {}), modes, *settings.n_components, state, run);
    assign_labels(problem, modes, analysis.finish(n_placed), settings, state, run);
  }

  // Is the graph in more pieces than there are clusters, of a size that more neighbours could bridge?
  [[nodiscard]] bool is_fragmented() const {
    return components().count() > *settings.n_clusters &&
           state.graph.nodes() < 10 * *settings.n_neighbors * components().count() && ratio < kClearRatio;
  }

  SpectralClusteringOptions settings;
  GraphEdits edits;
  SpectralState state;
  GraphAnalysis analysis;
  std::int64_t n_placed = 0;
  Spectrum spectrum;
  double ratio = 0;
};

// Few neighbours follow separate curves best, but they cut a line, or near-duplicates, at chance gaps.
// So such points are also tried with more and more, and the clearest eigengap wins. A near tie goes to the wider graph.
void try_more_neighbors(const SpectralInput& input, SpectralClusteringOptions options,
                        std::unique_ptr<CandidateFit>& best, Run& run) {
  constexpr std::int64_t kMaxNeighbors = 270;
  constexpr std::int64_t kMaxEdges = 10'000'000;
  if (!best->state.is_thin && !best->is_fragmented()) return;
  const double near_tie = input.matrix.cols() == 1 ? 2 : 1.25;  // one feature has no curves to keep apart
  const std::int64_t rows = input.matrix.rows();
  const std::int64_t most = std::min({kMaxNeighbors, kMaxEdges / rows, 2 * rows / 3 / options.n_clusters.value_or(2)});
  for (std::int64_t count = kInitialNeighbors; 2 * count <= most;) {
    options.n_neighbors = count = std::min(3 * count, most);
    auto wider = std::make_unique<CandidateFit>(input, options, GraphEdits{}, run);
    const bool wins = wider->ratio + best->ratio > 0 ? near_tie * wider->ratio >= best->ratio
                                                     : 2 * wider->components().count() <= best->components().count();
    if (wins) best = std::move(wider);
    if (best->ratio >= (wins ? 2 : 1) * kClearRatio) return;
  }
}

// With heavy-tailed weights, eigenvectors localize on a few heavy edges, so this tries log(1 + weight / scale). If the
// weights themselves carry the clusters, a larger scale preserves more of them and gives a wider eigengap.
void compress_heavy_tail(const SpectralInput& input, const SpectralClusteringOptions& options,
                         std::unique_ptr<CandidateFit>& best, Run& run) {
  constexpr double kMilder = 8;  // chosen on the weighted families of tests/python/spectral_sweep.py
  const double scale = heavy_tail_scale(best->state.graph, run);
  if (scale == 0) return;
  const bool is_localized = best->n_localized() > 0;
  if (!is_localized && best->has_clear_gap()) return;
  auto compressed = std::make_unique<CandidateFit>(input, options, GraphEdits{scale, {}}, run);
  if (!is_localized && !compressed->has_clear_gap()) return;
  best = std::move(compressed);
  if (best->n_localized() > 0) return;
  auto milder = std::make_unique<CandidateFit>(input, options, GraphEdits{kMilder * scale, {}}, run);
  if (milder->ratio > best->ratio && milder->n_localized() == 0) best = std::move(milder);
}

// Solves again without the dangling sets of under `min_size` nodes, repeating for any that this reveals. Returns null
// if there are none.
std::unique_ptr<CandidateFit> fit_without_dangling_sets(const SpectralInput& input,
                                                        const SpectralClusteringOptions& options,
                                                        const CandidateFit& first, std::int64_t min_size,
                                                        bool uses_spare_modes, Run& run) {
  constexpr int kMaxRounds = 4;
  std::unique_ptr<CandidateFit> last;
  for (int round = 0; round < kMaxRounds && min_size > 2; ++round) {
    const CandidateFit& known = last ? *last : first;
    NodeMask dangling = find_dangling_sets(known.analysis.problem(), known.spectrum, *known.settings.n_components,
                                           min_size, uses_spare_modes || (last && !last->has_clear_gap()), run);
    if (dangling.empty()) break;
    last.reset();
    last =
        std::make_unique<CandidateFit>(input, options, GraphEdits{first.edits.weight_scale, std::move(dangling)}, run);
  }
  return last;
}

// Applies min_component_size to dangling sets. A smaller set keeps its cluster only if the eigengap supports it and the
// rest of the graph cannot supply n_clusters: it has several clusters but too few, or looks random.
void drop_small_dangling_sets(const SpectralInput& input, const SpectralClusteringOptions& options,
                              std::unique_ptr<CandidateFit>& best, Run& run) {
  auto without = fit_without_dangling_sets(input, options, *best, *best->settings.min_component_size, false, run);
  if (!without) return;
  const std::int64_t n_clusters = *without->settings.n_clusters;
  const std::int64_t n_broad = n_clusters - best->n_localized();
  const bool are_clusters = options.n_clusters && best->has_clear_gap() && !without->has_clear_gap() &&
                            (reaches_bulk(without->spectrum, n_clusters) || n_broad > 1);
  if (!are_clusters) best = std::move(without);
}

// Also drops components and dangling sets of under n / (2 n_clusters) nodes, if the rest has a clear eigengap.
void drop_medium_dangling_sets(const SpectralInput& input, SpectralClusteringOptions options, bool may_trim,
                               std::unique_ptr<CandidateFit>& best, Run& run) {
  const Components& components = best->components();
  const std::int64_t n_clusters = *options.n_clusters;
  const std::int64_t min_size = input.matrix.rows() / (2 * n_clusters);
  if (min_size <= *best->settings.min_component_size) return;
  options.min_component_size = min_size;
  const std::int64_t n_kept = components.count_from(min_size);
  if (components.offsets[n_kept] < n_clusters + kSpareModes) return;
  std::unique_ptr<CandidateFit> without;
  if (n_kept < best->n_placed) without = std::make_unique<CandidateFit>(input, options, best->edits, run);
  if (may_trim && !(without && without->has_clear_gap())) {
    auto trimmed =
        fit_without_dangling_sets(input, options, without ? *without : *best, min_size, without != nullptr, run);
    if (trimmed) without = std::move(trimmed);
  }
  if (without && without->has_clear_gap()) best = std::move(without);
}

// A few noise points can bridge two elongated clusters, so that an eigenvector varies along one cluster instead of
// separating the two. This refits without the points of lowest density.
void drop_sparse_points(const SpectralInput& input, std::unique_ptr<CandidateFit>& best, Run& run) {
  const SpectralClusteringOptions& settings = best->settings;
  if (best->state.is_thin || best->ratio >= kClearRatio || best->n_placed == settings.n_clusters ||
      settings.min_component_size < 2) {
    return;
  }
  NodeMask sparse = find_sparse_points(best->analysis.problem(), best->state, *settings.n_clusters,
                                       *settings.min_component_size, run);
  if (sparse.empty()) return;
  best = std::make_unique<CandidateFit>(input, settings, GraphEdits{0, std::move(sparse)}, run);
  best->label(run);
}

}  // namespace

SpectralEmbedding fit_spectral(const SpectralInput& input, SpectralEmbeddingOptions settings, Run& run) {
  check_options(settings);
  resolve_laplacian(settings);
  check_input(input, settings, run);
  const std::int64_t n_dropped = settings.drop_first && !laplacian_of(settings).is_signed ? 1 : 0;
  check_count("n_components", settings.n_components, input.matrix.rows() - n_dropped, input.matrix.rows());
  const std::int64_t n_used = settings.n_components + n_dropped;

  SpectralState state;
  GraphAnalysis analysis(input, settings, {}, state, run);
  const LaplacianProblem& problem = analysis.problem();
  std::int64_t n_placed = analysis.choose_components(n_used, n_used);
  {
    const Spectrum spectrum = analysis.solve({n_placed, n_used, 0, [=](const Spectrum& /*found*/) { return n_used; }});
    place_modes(problem, spectrum, spectrum.arranged(n_used), n_used, state, run);
  }
  bool spreads = problem.components.n_large > 1;
  for (std::int64_t at = 0; spreads && at < problem.components.n_large; ++at)
    spreads = has_constant_vector(problem, at);
  if (spreads) {
    spread_components(problem, state.vectors);
    n_placed = problem.components.n_large;
  }
  analysis.finish(n_placed);
  if (n_dropped > 0) drop_first_column(state, run);
  return SpectralAccess::publish(std::move(state), std::move(settings));
}

SpectralClustering fit_spectral(const SpectralInput& input, SpectralClusteringOptions settings, Run& run) {
  check_options(settings);
  resolve_laplacian(settings);
  const Affinity affinity = affinity_of(settings);
  const bool may_add_neighbors = !settings.n_neighbors && affinity == Affinity::kLocalGaussian;
  settings.n_neighbors = settings.n_neighbors.value_or(kInitialNeighbors);
  check_input(input, settings, run);
  const std::int64_t rows = input.matrix.rows();
  const std::int64_t max_clusters = max_clusters_of(settings, rows);
  check_count(settings.n_clusters ? "n_clusters" : "max_clusters", max_clusters, rows, rows);
  check_count("n_components", settings.n_components.value_or(max_clusters), rows, rows);

  auto best = std::make_unique<CandidateFit>(input, settings, GraphEdits{}, run);
  if (may_add_neighbors && settings.n_clusters != 1) try_more_neighbors(input, settings, best, run);
  const Laplacian laplacian = laplacian_of(settings);
  const bool may_edit =
      !settings.regularization && laplacian.normalized && !laplacian.is_signed && settings.n_clusters != 1;
  const bool may_drop = !settings.n_components && !settings.min_component_size;
  if (affinity == Affinity::kPrecomputed) {
    if (may_edit) compress_heavy_tail(input, settings, best, run);
    if (may_edit && may_drop) drop_small_dangling_sets(input, settings, best, run);
    if (may_drop && settings.n_clusters > 1) drop_medium_dangling_sets(input, settings, may_edit, best, run);
  }
  best->label(run);
  if (!best->state.spacings.empty() && may_edit && may_drop && settings.n_clusters) {
    drop_sparse_points(input, best, run);
  }
  describe_clusters(best->settings, best->state, run);
  return SpectralAccess::publish(std::move(best->state), std::move(best->settings));
}

}  // namespace parlearn::detail
