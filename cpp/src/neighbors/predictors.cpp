// Voting and averaging.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include "core/feature_rows.hpp"
#include "neighbors/state.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace {

using detail::Buffer;
using detail::grain_for;
using detail::Run;

constexpr std::array<detail::Choice<bool>, 2> kByDistance{{{"uniform", false}, {"distance", true}}};

void check_shape(const Neighbors& neighbors, std::size_t size, const char* name) {
  const auto count = static_cast<std::int64_t>(size);
  if (neighbors.n_neighbors < 1 || count % neighbors.n_neighbors != 0 ||
      count / neighbors.n_neighbors != neighbors.n_queries) {
    throw std::invalid_argument(std::string(name) + " must have a value for each neighbour of each query");
  }
}

// Returns each query's total weight.
std::vector<double> checked_totals(const Neighbors& neighbors, Span<const double> weights, std::int64_t n_samples) {
  check_shape(neighbors, neighbors.indices.size(), "indices");
  check_shape(neighbors, weights.size(), "weights");
  const auto is_point = [=](std::int64_t row) { return row >= 0 && row < n_samples; };
  if (!std::all_of(neighbors.indices.begin(), neighbors.indices.end(), is_point)) {
    throw std::invalid_argument("a neighbour's index is not a row of the fitted points");
  }
  std::vector<double> totals(neighbors.n_queries);
  for (std::int64_t query = 0; query < neighbors.n_queries; ++query) {
    const double* own = &weights[query * neighbors.n_neighbors];
    totals[query] = std::accumulate(own, own + neighbors.n_neighbors, 0.0);
    if (totals[query] == 0 || !std::isfinite(totals[query])) {
      throw std::invalid_argument("the weights of the neighbours of row " + std::to_string(query) +
                                  " (counting from 0) " + (totals[query] == 0 ? "add up to 0" : "are not all finite"));
    }
  }
  return totals;
}

template <class Value>
void check_outputs(const FeatureMatrix& points, MatrixView<const Value> y) {
  if (y.rows() != points.rows() || y.cols() < 1) {
    throw std::invalid_argument("y has " + std::to_string(y.rows()) + " rows and " + std::to_string(y.cols()) +
                                " columns, but it needs one column or more, and X has " +
                                std::to_string(points.rows()) + " rows");
  }
}

detail::NeighborLabels encode(MatrixView<const std::int64_t> labels, Run& run) {
  const std::int64_t n_outputs = labels.cols();
  detail::NeighborLabels encoded{
      {}, Buffer<std::int64_t>(n_outputs + 1), Buffer<std::int32_t>(labels.rows() * n_outputs)};
  std::vector<std::int64_t> all;
  for (std::int64_t output = 0; output < n_outputs; ++output) {
    // Repeats are dropped whenever the list has doubled, so that a few classes cost one pass.
    std::vector<std::int64_t> classes;
    std::ptrdiff_t n_sorted = 0;
    for (std::int64_t row = 0; row < labels.rows(); ++row) {
      const std::int64_t label = labels(row, output);
      if (!std::binary_search(classes.begin(), classes.begin() + n_sorted, label)) classes.push_back(label);
      if (static_cast<std::ptrdiff_t>(classes.size()) > 2 * n_sorted || row + 1 == labels.rows()) {
        std::sort(classes.begin(), classes.end());
        classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
        n_sorted = static_cast<std::ptrdiff_t>(classes.size());
      }
    }
    run.for_ranges(labels.rows(), 1 << 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        const auto place = std::lower_bound(classes.begin(), classes.end(), labels(row, output));
        encoded.codes[(row * n_outputs) + output] = static_cast<std::int32_t>(place - classes.begin());
      }
    });
    all.insert(all.end(), classes.begin(), classes.end());
    encoded.offsets[output + 1] = static_cast<std::int64_t>(all.size());
  }
  encoded.classes = Buffer<std::int64_t>(encoded.offsets[n_outputs]);
  std::copy(all.begin(), all.end(), encoded.classes.begin());
  return encoded;
}

}  // namespace

void detail::check_weights_option(const std::string& weights) { choose("weights", kByDistance, weights); }

std::vector<double> neighbor_weights(const Neighbors& neighbors, const std::string& weights,
                                     const RunContext& context) {
  Run run(context);
  check_shape(neighbors, neighbors.distances.size(), "distances");
  detail::require_memory(8 * static_cast<double>(neighbors.distances.size()), "the neighbours' weights");
  std::vector<double> values(neighbors.distances.size(), 1);
  if (!detail::choose("weights", kByDistance, weights)) return values;
  const std::int64_t k = neighbors.n_neighbors;
  run.for_ranges(neighbors.n_queries, grain_for(k), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t first = begin * k; first < end * k; first += k) {
      const double* distances = &neighbors.distances[first];
      // A caller's metric may round a 0 to just below it, as 1 - cosine does in float32.
      if (distances[0] < -1e-6) {
        throw std::invalid_argument("the metric gives negative distances, so use weights='uniform' or a callable");
      }
      const double nearest = std::max(distances[0], 0.0);
      for (std::int64_t at = 0; at < k; ++at) values[first + at] = distances[at] > 0 ? nearest / distances[at] : 1;
    }
  });
  return values;
}

KNeighborsClassifier::KNeighborsClassifier(KNeighborsClassifierOptions settings, NearestNeighbors search,
                                           std::shared_ptr<const detail::NeighborLabels> labels)
    : settings_(std::move(settings)), search_(std::move(search)), labels_(std::move(labels)) {}

std::int64_t KNeighborsClassifier::n_outputs() const { return labels_->n_outputs(); }

Span<const std::int64_t> KNeighborsClassifier::classes(std::int64_t output) const {
  if (output < 0 || output >= n_outputs()) throw std::invalid_argument("there is no output " + std::to_string(output));
  return labels_->classes_of(output);
}

std::vector<std::int64_t> KNeighborsClassifier::predict(const FeatureMatrix& queries, const RunContext& context) const {
  const Neighbors neighbors = search_.kneighbors(queries, 0, context);
  return predict(neighbors, neighbor_weights(neighbors, settings_.weights, context), context);
}

std::vector<std::vector<double>> KNeighborsClassifier::predict_proba(const FeatureMatrix& queries,
                                                                     const RunContext& context) const {
  const Neighbors neighbors = search_.kneighbors(queries, 0, context);
  return predict_proba(neighbors, neighbor_weights(neighbors, settings_.weights, context), context);
}

std::vector<std::int64_t> KNeighborsClassifier::predict(const Neighbors& neighbors, Span<const double> weights,
                                                        const RunContext& context) const {
  Run run(context);
  checked_totals(neighbors, weights, search_.n_samples());
  const std::int64_t k = neighbors.n_neighbors;
  const std::int64_t width = n_outputs();
  detail::require_memory(8 * static_cast<double>(neighbors.n_queries) * static_cast<double>(width), "the predictions");
  std::vector<std::int64_t> labels(neighbors.n_queries * width);
  run.for_ranges(neighbors.n_queries, grain_for(k * width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> votes(labels_->classes.size());
    std::vector<std::int32_t> codes(k);
    for (std::int64_t cell = begin * width; cell < end * width; ++cell) {
      const std::int64_t first = cell / width * k;
      const std::int64_t output = cell % width;
      for (std::int64_t at = 0; at < k; ++at) {
        codes[at] = labels_->codes[(neighbors.indices[first + at] * width) + output];
        votes[codes[at]] += weights[first + at];
      }
      const auto beats = [&](std::int32_t a, std::int32_t b) {
        return std::pair(-votes[a], a) < std::pair(-votes[b], b);
      };
      labels[cell] = labels_->classes_of(output)[*std::min_element(codes.begin(), codes.end(), beats)];
      for (const std::int32_t code : codes) votes[code] = 0;
    }
  });
  return labels;
}

std::vector<std::vector<double>> KNeighborsClassifier::predict_proba(const Neighbors& neighbors,
                                                                     Span<const double> weights,
                                                                     const RunContext& context) const {
  Run run(context);
  const std::vector<double> totals = checked_totals(neighbors, weights, search_.n_samples());
  const std::int64_t k = neighbors.n_neighbors;
  const std::int64_t width = n_outputs();
  detail::require_memory(8 * static_cast<double>(neighbors.n_queries) * static_cast<double>(labels_->classes.size()),
                         "the table of probabilities");
  std::vector<std::vector<double>> tables;
  for (std::int64_t output = 0; output < width; ++output) {
    const std::int64_t n_classes = labels_->classes_of(output).size();
    std::vector<double>& table = tables.emplace_back(neighbors.n_queries * n_classes);
    run.for_ranges(neighbors.n_queries, grain_for(k + n_classes),
                   [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                     for (std::int64_t query = begin; query < end; ++query) {
                       double* shares = &table[query * n_classes];
                       for (std::int64_t at = query * k; at < (query + 1) * k; ++at) {
                         shares[labels_->codes[(neighbors.indices[at] * width) + output]] += weights[at];
                       }
                       for (std::int64_t code = 0; code < n_classes; ++code) shares[code] /= totals[query];
                     }
                   });
  }
  return tables;
}

KNeighborsClassifier fit_kneighbors_classifier(const FeatureMatrix& points, MatrixView<const std::int64_t> labels,
                                               const KNeighborsClassifierOptions& options, const RunContext& context) {
  Run run(context);
  detail::OptionFields<KNeighborsClassifierOptions>::check_resolved(options);
  detail::check_points(points, options, run);
  check_outputs(points, labels);
  return detail::NeighborsAccess::publish(options, std::make_shared<detail::NeighborIndex>(points, options, run),
                                          encode(labels, run));
}

KNeighborsRegressor::KNeighborsRegressor(KNeighborsRegressorOptions settings, NearestNeighbors search,
                                         std::shared_ptr<const detail::NeighborTargets> targets)
    : settings_(std::move(settings)), search_(std::move(search)), targets_(std::move(targets)) {}

std::int64_t KNeighborsRegressor::n_outputs() const { return targets_->values.size() / search_.n_samples(); }

std::vector<double> KNeighborsRegressor::predict(const FeatureMatrix& queries, const RunContext& context) const {
  const Neighbors neighbors = search_.kneighbors(queries, 0, context);
  return predict(neighbors, neighbor_weights(neighbors, settings_.weights, context), context);
}

std::vector<double> KNeighborsRegressor::predict(const Neighbors& neighbors, Span<const double> weights,
                                                 const RunContext& context) const {
  Run run(context);
  const std::vector<double> totals = checked_totals(neighbors, weights, search_.n_samples());
  const std::int64_t k = neighbors.n_neighbors;
  const std::int64_t width = n_outputs();
  detail::require_memory(8 * static_cast<double>(neighbors.n_queries) * static_cast<double>(width), "the predictions");
  std::vector<double> means(neighbors.n_queries * width);
  run.for_ranges(neighbors.n_queries, grain_for(k * width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t query = begin; query < end; ++query) {
      double* mean = &means[query * width];
      for (std::int64_t at = query * k; at < (query + 1) * k; ++at) {
        const double* target = &targets_->values[neighbors.indices[at] * width];
        for (std::int64_t output = 0; output < width; ++output) mean[output] += weights[at] * target[output];
      }
      for (std::int64_t output = 0; output < width; ++output) mean[output] /= totals[query];
    }
  });
  return means;
}

KNeighborsRegressor fit_kneighbors_regressor(const FeatureMatrix& points, MatrixView<const double> targets,
                                             const KNeighborsRegressorOptions& options, const RunContext& context) {
  Run run(context);
  detail::OptionFields<KNeighborsRegressorOptions>::check_resolved(options);
  detail::check_points(points, options, run);
  check_outputs(points, targets);
  detail::check_features(targets, "y", run);
  detail::NeighborTargets kept{Buffer<double>(targets.rows() * targets.cols())};
  for (std::int64_t row = 0; row < targets.rows(); ++row) {
    std::copy_n(targets.row(row), targets.cols(), &kept.values[row * targets.cols()]);
  }
  return detail::NeighborsAccess::publish(options, std::make_shared<detail::NeighborIndex>(points, options, run),
                                          std::move(kept));
}

}  // namespace parlearn
