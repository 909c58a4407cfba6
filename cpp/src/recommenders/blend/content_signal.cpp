#include "recommenders/blend/content_signal.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/feature_rows.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::size_t kMaxKnownItems = 200'000;  // which the regressions learn from
constexpr float kFeaturelessBias = -100;         // such an item comes last

}  // namespace

Csr normalized_item_features(const CatalogItems& items, Run& run) {
  check_features(*items.features, "the items' features", run);
  RowReader reader(*items.features);
  struct Column {
    std::int32_t n_items = 0;
    std::int32_t index = kUnknown;
  };
  std::unordered_map<std::int64_t, Column> columns;  // since hashed features may be 2^31 wide
  for (std::int64_t row = 0; row < items.features->rows(); ++row) {
    run.check_interrupt();
    reader.for_each(row, [&](std::int64_t col, double value) { columns[col].n_items += value != 0 ? 1 : 0; });
  }
  std::vector<std::int64_t> shared;
  std::int64_t size = 0;
  for (const auto& [col, column] : columns) {
    if (column.n_items < 2) continue;
    shared.push_back(col);
    size += column.n_items;
  }
  std::sort(shared.begin(), shared.end());
  Csr features(static_cast<std::int32_t>(items.rows.size()), static_cast<std::int32_t>(shared.size()), size);
  for (std::int32_t index = 0; index < features.cols; ++index) columns[shared[index]].index = index;
  std::int64_t end = 0;
  for (std::int32_t item = 0; item < features.rows; ++item) {
    if (items.rows[item] != kUnknown) {
      double square = 1e-300;
      reader.for_each(items.rows[item], [&](std::int64_t /*col*/, double value) { square += value * value; });
      reader.for_each(items.rows[item], [&](std::int64_t col, double value) {
        const std::int32_t index = columns[col].index;
        if (value == 0 || index == kUnknown) return;
        features.indices[end] = index;
        features.values[end++] = static_cast<float>(value / std::sqrt(square));
      });
    }
    features.offsets[item + 1] = end;
  }
  return features;
}

std::shared_ptr<const ContentSignal> fit_content(std::shared_ptr<const Csr> features, const RecommenderState& model,
                                                 const ContentWeights& earlier, std::uint64_t seed, Matrix& factors,
                                                 Run& run) {
  auto content = std::make_shared<ContentSignal>();
  content->features = std::move(features);
  content->centre = Matrix(1, factors.cols());
  const ContentSpace space = content->space(factors.view());
  const Span<const std::int32_t> likes = popularities(model.items);
  const std::int64_t stride = factors.stride();
  std::vector<std::int32_t> known;
  for (std::int32_t item = 0; item < space.features.rows; ++item) {
    if (!is_trained(model.items, item)) content->items.push_back(item);
    if (likes[item] > 0 && space.has_features(item)) known.push_back(item);
  }
  if (content->items.empty()) return nullptr;
  Random(seed, Stream::kHoldOut).shuffle(known);
  known.resize(std::min(known.size(), kMaxKnownItems));
  Matrix centre(1, factors.cols());
  float mean_norm = 0;
  for (const std::int32_t item : known) {
    const float share = 1 / static_cast<float>(known.size());
    space.add_direction(item, share, centre.row(0));
    mean_norm += share * std::sqrt(padded_dot(factors.row(item), factors.row(item), stride));
  }
  std::copy_n(centre.row(0), stride, content->centre.row(0));

  content->mix = model.events ? fit_content_weights(space, *model.events, likes, known, seed, run) : earlier;
  const ContentWeights& mix = content->mix;
  ContentEstimates estimates = estimate_from_content(space, likes, known, content->items, run);
  content->vectors = Matrix(estimates.directions.rows(), factors.cols());
  content->biases = Buffer<float>(estimates.directions.rows());
  for (std::int64_t row = 0; row < content->biases.size(); ++row) {
    float* own = factors.row(content->items[row]);
    std::fill_n(own, stride, 0);
    if (!space.has_features(content->items[row])) {
      content->biases[row] = kFeaturelessBias;
      continue;
    }
    float* direction = estimates.directions.row(row);
    add_scaled(own, mean_norm, direction, stride);
    add_scaled(own, mean_norm, space.centre, stride);
    scale_to_unit(direction, stride);
    add_scaled(content->vectors.row(row), mix[kDirectionTerm], direction, stride);
    add_scaled(content->vectors.row(row), mix[kWeightedDirectionTerm], estimates.weighted_directions.row(row), stride);
    content->biases[row] = (mix[kPopularityTerm] * estimates.popularities[row]) +
                           (mix[kTypicalityTerm] * estimates.typicality[row]) + mix[kConstantTerm];
  }
  return content;
}

NewItems::NewItems(const ContentSignal& content, const RecommenderState& model, MatrixView<const float> factors,
                   Run& run)
    : signal(content), space(content.space(factors)) {
  for (std::int32_t row = 0; row < content.biases.size(); ++row) {
    if (is_trained(model.items, content.items[row])) continue;
    items.push_back(content.items[row]);
    rows.push_back(row);
  }
  inverted = invert_features(space.features, items, run);
}

std::int32_t NewItems::place_of(std::int32_t item) const {
  const auto found = std::lower_bound(items.begin(), items.end(), item);
  return found != items.end() && *found == item ? static_cast<std::int32_t>(found - items.begin()) : kUnknown;
}

void NewItems::affinities(Span<const ScoredId> likes, ContentProfile& profile, std::vector<float>& result) const {
  profile.load(likes, inverted);
  result.resize(items.size());
  for (std::size_t place = 0; place < items.size(); ++place) {
    const float cosine = profile.cosines[place];
    result[place] = (signal.mix[kCosineTerm] * cosine) + (signal.mix[kRootCosineTerm] * root_cosine(cosine)) +
                    padded_dot(profile.direction.data(), signal.vectors.row(rows[place]), signal.vectors.stride()) +
                    signal.biases[rows[place]];
  }
}

}  // namespace parlearn::detail
