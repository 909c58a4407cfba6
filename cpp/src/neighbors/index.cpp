#include "neighbors/index.hpp"

#include <atomic>
#include <cmath>
#include <utility>

#include "neighbors/searcher.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

// Each algorithm name, with the largest number of features for which it uses the kd-tree.
constexpr std::array<Choice<std::int64_t>, 4> kAlgorithms{
    {{"auto", 7}, {"brute", 0}, {"kd_tree", 32}, {"ball_tree", 32}}};

constexpr double kMatchBytes = sizeof(std::int64_t) + sizeof(double);

bool uses_kd_tree(const StoredPoints& points, const std::string& algorithm) {
  const bool is_narrow = points.cols <= choose("algorithm", kAlgorithms, algorithm);
  if (points.metric == NeighborMetric::kMinkowski || points.metric == NeighborMetric::kHaversine) return true;
  return is_narrow && !points.is_sparse() &&
         (points.metric == NeighborMetric::kEuclidean || uses_differences(points.metric));
}

bool uses_bit_scan(NeighborMetric metric) {
  return metric == NeighborMetric::kHamming || metric == NeighborMetric::kJaccard;
}

StoredPoints with_weights(StoredPoints points, const NeighborSearchOptions& options) {
  points.p = options.p;
  points.w = options.w;
  return points;
}

void allocate_matches(std::int64_t size, std::vector<std::int64_t>& indices, std::vector<double>& distances, Run& run) {
  require_memory(kMatchBytes * static_cast<double>(size), "the list of neighbours");
  // The first touch of many pages is slow, so each array gets a thread, and grows in steps that Ctrl-C can end.
  constexpr std::int64_t kStep = 1 << 20;
  const auto grow = [&](auto& values, int thread) {
    values.reserve(size);
    for (std::int64_t end = 0; end < size && !run.stopping(thread);) values.resize(end = std::min(size, end + kStep));
  };
  run.for_ranges(2, size < kStep ? 2 : 1, [&](std::int64_t begin, std::int64_t end, int thread) {
    if (begin == 0) grow(indices, thread);
    if (end == 2) grow(distances, thread);
  });
}

void write(Span<const Match> matches, NeighborMetric metric, std::int64_t* indices, double* distances) {
  for (std::int64_t at = 0; at < matches.size(); ++at) {
    indices[at] = matches[at].row;
    distances[at] = distance_of(matches[at].key, metric);
  }
}

Request request_for(const FeatureMatrix& queries, bool of_points, std::int64_t k) {
  Request request;
  request.queries = queries;
  request.of_points = of_points;
  request.k = k;
  return request;
}

}  // namespace

void check_search_options(const NeighborSearchOptions& options) {
  check_at_least_one("n_neighbors", options.n_neighbors);
  neighbor_metric(options);
  choose("algorithm", kAlgorithms, options.algorithm);
}

NeighborIndex::NeighborIndex(const FeatureMatrix& points, const NeighborSearchOptions& options, Run& run)
    : NeighborIndex(with_weights(store_points(points, neighbor_metric(options), run), options), options.algorithm) {
  searcher(run);
}

NeighborIndex::NeighborIndex(StoredPoints points, const std::string& algorithm)
    : points_(std::move(points)), uses_tree_(uses_kd_tree(points_, algorithm)) {}

NeighborIndex::~NeighborIndex() = default;

const char* NeighborIndex::solver() const {
  if (takes_distances(points_.metric)) return "selection";
  if (uses_bit_scan(points_.metric)) return "bit_scan";
  if (points_.is_sparse()) return "inverted_index";
  return uses_tree_ ? "kd_tree" : "brute";
}

const Searcher& NeighborIndex::searcher(Run& run) const {
  return *searcher_.get([&] {
    if (takes_distances(points_.metric)) return make_selection();
    if (uses_bit_scan(points_.metric)) return make_bit_scan(points_, run);
    if (points_.metric == NeighborMetric::kHaversine) return make_sphere_search(points_, run);
    if (points_.is_sparse()) return make_inverted_index(points_, run);
    if (points_.metric == NeighborMetric::kMinkowski) return make_kd_tree(points_, run);
    return make_deferred_index(points_, uses_tree_);
  });
}

Neighbors NeighborIndex::nearest(const FeatureMatrix& queries, std::int64_t k, Run& run) const {
  return find_nearest(request_for(queries, false, k), run);
}

Neighbors NeighborIndex::nearest_others(std::int64_t k, Run& run) const {
  return find_nearest(request_for(points_.view(), true, k), run);
}

RadiusNeighbors NeighborIndex::within(const FeatureMatrix& queries, Span<const double> radii, Run& run) const {
  return find_within(request_for(queries, false, 0), radii, run);
}

RadiusNeighbors NeighborIndex::others_within(Span<const double> radii, Run& run) const {
  return find_within(request_for(points_.view(), true, 0), radii, run);
}

Neighbors NeighborIndex::find_nearest(Request request, Run& run) const {
  const std::int64_t k = request.k;
  Neighbors found{request.queries.rows(), k, {}, {}};
  allocate_matches(found.n_queries * k, found.indices, found.distances, run);
  request.deliver = [&](std::int64_t query, Span<const Match> matches) {
    write(matches, points_.metric, &found.indices[query * k], &found.distances[query * k]);
  };
  searcher(run).search(request, run);
  return found;
}

RadiusNeighbors NeighborIndex::find_within(Request request, Span<const double> radii, Run& run) const {
  const std::int64_t n_queries = request.queries.rows();
  std::vector<std::vector<Match>> lists(n_queries);
  std::atomic<std::int64_t> gathered{0};
  request.largest_keys.resize(radii.size());
  run.for_ranges(radii.size(), 1024, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) request.largest_keys[at] = largest_key(radii[at], points_.metric);
  });
  request.on_growth = [&](std::int64_t count) {
    // The size is not known beforehand. At each step, there must be room for the next, and for the final arrays.
    constexpr std::int64_t kStep = 1 << 22;
    const std::int64_t now = gathered += count;
    if (now % kStep >= count) return;
    require_memory(kMatchBytes * static_cast<double>(now + (2 * kStep)), "the list of neighbours within this radius");
  };
  request.deliver = [&](std::int64_t query, Span<const Match> matches) {
    request.on_growth(matches.size() % kGrowthStep);
    lists[query].assign(matches.begin(), matches.end());
  };
  searcher(run).search(request, run);

  RadiusNeighbors found{std::vector<std::int64_t>(n_queries + 1), {}, {}};
  for (std::int64_t query = 0; query < n_queries; ++query) {
    found.offsets[query + 1] = found.offsets[query] + static_cast<std::int64_t>(lists[query].size());
  }
  const std::int64_t total = found.offsets.back();
  allocate_matches(total, found.indices, found.distances, run);
  run.for_ranges(n_queries, 1 + ((n_queries << 16) / (total + n_queries)),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t query = begin; query < end; ++query) {
                     const std::int64_t first = found.offsets[query];
                     write(std::exchange(lists[query], {}), points_.metric, found.indices.data() + first,
                           found.distances.data() + first);
                   }
                 });
  return found;
}

}  // namespace parlearn::detail
