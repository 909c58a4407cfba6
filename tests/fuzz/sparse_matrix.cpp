#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "core/feature_rows.hpp"
#include "model_uses.hpp"
#include "targets.hpp"

namespace parlearn::fuzz {
namespace {

// Decodes fuzz input as numbers. Most bytes give small numbers, so that most matrices are valid. After the last byte
// come zeros.
class ByteDecoder {
 public:
  explicit ByteDecoder(std::string_view bytes) : bytes_(bytes) {}

  int below(int bound) { return (at_ < bytes_.size() ? static_cast<std::uint8_t>(bytes_[at_++]) : 0) % bound; }

  // From `first` to `first + count - 1`, or rarely at an edge.
  std::int64_t integer(std::int64_t first, int count) {
    using Wide = std::numeric_limits<std::int64_t>;
    constexpr std::int64_t kNarrow = std::numeric_limits<std::int32_t>::max();
    const std::array<std::int64_t, 8> edges{-1,      first - 1,       first + count, kNarrow - 1,
                                            kNarrow, 2 * kNarrow + 2, Wide::max(),   Wide::min()};
    const int byte = below(256);
    return byte < 255 ? first + (byte % count) : edges[below(edges.size())];
  }

  double real() {
    using Limits = std::numeric_limits<double>;
    const std::array<double, 10> edges{
        1e30, -1e30, 1e15, 1e-20, 1e-42, 1e31, 1e-160, 5e-324, Limits::infinity(), Limits::quiet_NaN()};
    const int byte = below(256);
    if (byte < 250) return byte < 230 ? (byte % 8) / 2.0 : -(byte % 8);
    return edges[below(edges.size())];
  }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

// Each array is a heap block of its exact size, so that a sanitizer sees any read past it.
template <class Index, class Real>
struct DecodedMatrix {
  explicit DecodedMatrix(ByteDecoder& decoder) : rows(decoder.integer(1, 24)), cols(decoder.integer(1, 24)) {
    const auto clamp_size = [](std::int64_t size, int most) {
      return static_cast<int>(std::clamp<std::int64_t>(size, 0, most));
    };
    offsets.resize(clamp_size(decoder.integer(clamp_size(rows, 24) + 1, 1), 26));
    int end = 0;
    for (Index& offset : offsets) {
      offset = static_cast<Index>(decoder.integer(end, &offset == offsets.data() ? 1 : 6));
      end = clamp_size(offset, 200);
    }
    indices.resize(clamp_size(decoder.integer(end, 2), 201));
    values.resize(clamp_size(decoder.integer(end, 2), 201));
    for (std::size_t at = 0; at < std::min(indices.size(), values.size()); ++at) {
      indices[at] = static_cast<Index>(decoder.integer(0, std::max(1, clamp_size(cols, 24))));
      values[at] = static_cast<Real>(decoder.real());
    }
  }

  [[nodiscard]] bool is_valid(bool allows_nan = false) const {
    if (std::min(rows, cols) < 1 || std::max(rows, cols) >= std::numeric_limits<std::int32_t>::max()) return false;
    if (static_cast<std::int64_t>(offsets.size()) != rows + 1 || offsets[0] != 0) return false;
    if (!std::is_sorted(offsets.begin(), offsets.end())) return false;
    const auto stored = static_cast<std::size_t>(offsets.back());
    if (stored > std::min(indices.size(), values.size())) return false;
    for (std::size_t at = 0; at < stored; ++at) {
      if (indices[at] < 0 || indices[at] >= cols) return false;
      if (std::isnan(values[at]) ? !allows_nan : std::abs(values[at]) > 1e30) return false;
    }
    return true;
  }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<Index> offsets;
  std::vector<Index> indices;
  std::vector<Real> values;
};

template <class Options>
Options few_passes() {
  Options options;
  options.max_iter = 3;
  return options;
}

template <class Options>
Options two_clusters(Options options, ByteDecoder& decoder) {
  options.n_clusters = 2;
  options.metric = decoder.below(2) == 0 ? "euclidean" : "cosine";
  return options;
}

// The stored entries are the events.
void fit_recommender(const SparseView& matrix, ByteDecoder& decoder) {
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<double> values;
  const FeatureMatrix features(matrix);
  detail::RowReader reader(features);
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    reader.for_each(row, [&](std::int64_t col, double value) {
      users.push_back(row);
      items.push_back(static_cast<std::int32_t>(col));
      values.push_back(value);
    });
  }
  const Interactions data{{users, items, values}, {}, {}};
  const auto small = [](auto options) {
    options.n_factors = 3;
    options.regularization = 0.1;
    options.max_iter = 2;
    return options;
  };
  const int variant = decoder.below(10);
  if (variant == 9) return use(fit_bayesian_mf(data, {3, 4, true, 0}, brief_run()));
  if (variant == 8) return use(fit_auto_recommender(data, {3, {}, {}}, brief_run()));
  if (variant == 5) return use(fit_item_knn(data, {}, brief_run()));
  if (variant > 5) return use(fit_ease(data, {0.1, {}, variant == 6 ? "dense" : "sparse", 0.5}, brief_run()));
  if (variant == 3) return use(fit_implicit_als(data, small(ImplicitAlsOptions{}), brief_run()));
  if (variant == 4) return use(fit_robirank(data, small(RoBiRankOptions{}), brief_run()));
  MatrixFactorizationOptions options;
  options.solver = std::array{"sgd", "als", "ccd++"}[variant];
  use(fit_matrix_factorization(data, small(options), brief_run()));
}

template <class Options>
Options any_kernel(Options options, ByteDecoder& decoder) {
  options.kernel = std::array{"rbf", "linear", "poly", "sigmoid"}[decoder.below(4)];
  options.max_iter = 1000;
  return options;
}

constexpr int kNmf = 4;           // which takes NaN for a missing value
constexpr int kRecommender = 17;  // which is given only valid matrices

void fit_estimator(const SparseView& matrix, int estimator, ByteDecoder& decoder) {
  const RunContext context = brief_run();
  std::vector<double> targets(matrix.rows);
  std::vector<std::int64_t> labels(matrix.rows);
  const int n_classes = 2 + decoder.below(2);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    labels[row] = row % n_classes;
    targets[row] = static_cast<double>(labels[row]);
  }
  switch (estimator) {
    case 0:
      return use(fit_kmeans(matrix, two_clusters(few_passes<KMeansOptions>(), decoder), context));
    case 1:
      return use(fit_mini_batch_kmeans(matrix, two_clusters(few_passes<MiniBatchKMeansOptions>(), decoder), context));
    case 2:
      return use(fit_pca(matrix, {}, context));
    case 3:
      return use(fit_truncated_svd(matrix, {}, context));
    case kNmf:
      return use(fit_nmf(matrix, few_passes<NMFOptions>(), context));
    case 5:
      return use(fit_linear_regression(matrix, targets, {}, context));
    case 6:
      return use(fit_ridge(matrix, targets, {}, context));
    case 7:
      return use(fit_elastic_net(matrix, targets, few_passes<ElasticNetOptions>(), context));
    case 8:
      return use(fit_logistic_regression(matrix, labels, few_passes<LogisticRegressionOptions>(), context));
    case 9:
      return use(fit_linear_svc(matrix, labels, few_passes<LinearSVCOptions>(), context));
    case 10: {
      NearestNeighborsOptions options;
      options.metric = decoder.below(2) == 0 ? "euclidean" : "cosine";
      return use(fit_nearest_neighbors(matrix, options, context));
    }
    case 11: {
      SpectralClusteringOptions options;
      options.n_clusters = 2;
      options.n_init = 1;
      options.affinity = std::array{"precomputed", "rbf", "nearest_neighbors"}[decoder.below(3)];
      return use(fit_spectral_clustering(matrix, options, context));
    }
    case 12:
      return use(fit_spectral_embedding(matrix, {}, context));
    case 13:
      return use(fit_linear_ranker({matrix, targets, std::vector<std::int64_t>(matrix.rows)},
                                   few_passes<LinearRankerOptions>(), context));
    case 14:
      return use(fit_svc(matrix, labels, any_kernel(SVCOptions(), decoder), context));
    case 15:
      return use(fit_svr(matrix, targets, any_kernel(SVROptions(), decoder), context));
    case 16:
      return use(fit_lda(matrix, few_passes<LatentDirichletAllocationOptions>(), context));
    default:
      return fit_recommender(matrix, decoder);
  }
}

template <class Index, class Real>
Outcome try_matrix(ByteDecoder& choices, ByteDecoder& entries) {
  const DecodedMatrix<Index, Real> decoded(entries);
  const SparseView matrix{decoded.rows, decoded.cols, decoded.offsets, decoded.indices, decoded.values};
  const RunContext context = brief_run();
  detail::Run run(context);
  const bool accepted = attempt([&] { detail::check_features(matrix, "X", run); }) == Outcome::kUsed;
  check_invariant(accepted == decoded.is_valid(), "the validator accepts exactly the valid matrices");
  if (accepted && matrix.cols > 100) return Outcome::kDeclined;
  if (matrix.rows < 0 || matrix.rows > 100) return Outcome::kRefused;  // each needs a label
  const int estimator = choices.below(accepted ? kRecommender + 1 : kRecommender);
  const Outcome outcome = attempt([&] { fit_estimator(matrix, estimator, choices); });
  check_invariant(decoded.is_valid(estimator == kNmf) || outcome != Outcome::kUsed,
                  "every estimator refuses what the validator does");
  return accepted ? outcome : Outcome::kRefused;
}

}  // namespace

Outcome sparse_matrix(std::string_view bytes) {
  constexpr std::size_t kChoices = 4;
  ByteDecoder choices(bytes.substr(0, kChoices));
  ByteDecoder entries(bytes.substr(std::min(kChoices, bytes.size())));
  return choices.below(2) == 0 ? try_matrix<std::int32_t, float>(choices, entries)
                               : try_matrix<std::int64_t, double>(choices, entries);
}

}  // namespace parlearn::fuzz
