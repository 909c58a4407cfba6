// The members of the ensemble train independently, each by Adam with decoupled weight decay on one thread, so the bits
// do not depend on the threads. The moment decays, 0.9 and 0.99, are customary values.
#include "recommenders/blend/list_ranker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "recommenders/blend/vector_math.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBatchSize = 16;
constexpr std::int64_t kStepsInTask = 100;

// An activation is max(input, floor): the identity for unit 0, whose floor is -infinity, and a ReLU for the others.
constexpr std::array<float, kUnitsPerMember> kUnitFloors{-std::numeric_limits<float>::infinity()};

RankerNetwork copy_of(const RankerNetwork& network) {
  RankerNetwork copy{Matrix(network.layers.rows(), network.layers.cols())};
  std::copy(network.layers.row(0), network.layers.row(network.layers.rows()), copy.layers.row(0));
  return copy;
}

// Training sees (x - mean) * scale. A constant feature has the scale 0, and keeps the weight that it started with.
struct Standardizer {
  Standardizer(std::vector<RankedList>& lists, std::int64_t n_features, Run& run)
      : means(n_features), scales(n_features) {
    std::vector<double> sums(n_features);
    std::vector<double> squares(n_features);
    double count = 0;
    for (std::size_t at = 0; at < lists.size(); at += 1 + (lists.size() >> 11U)) {
      for (std::int64_t row = 0; row < lists[at].size(); ++row, ++count) {
        const float* values = lists[at].features.data() + (row * n_features);
        for (std::int64_t col = 0; col < n_features; ++col) {
          sums[col] += values[col];
          squares[col] += double{values[col]} * values[col];
        }
      }
    }
    for (std::int64_t col = 0; col < n_features; ++col) {
      means[col] = static_cast<float>(sums[col] / count);
      const double variance = (squares[col] / count) - std::pow(sums[col] / count, 2);
      // All features are of order 1, so one that hardly varies is not blown up.
      scales[col] = variance > 1e-8 ? static_cast<float>(1 / std::sqrt(variance + 0.01)) : 0;
    }
    run.for_each(static_cast<std::int64_t>(lists.size()), [&](std::int64_t at, int /*thread*/) {
      for (std::int64_t row = 0; row < lists[at].size(); ++row) {
        float* values = lists[at].features.data() + (row * n_features);
        for (std::int64_t col = 0; col < n_features; ++col) values[col] = (values[col] - means[col]) * scales[col];
      }
    });
  }

  /// Makes a network of standardised features into one of raw features.
  void unstandardize(RankerNetwork& network, Span<const float> start) const {
    float* biases = network.layers.row(network.n_features());
    for (std::int64_t feature = 0; feature < network.n_features(); ++feature) {
      float* weights = network.layers.row(feature);
      for (std::int64_t unit = 0; unit < kUnitsPerMember; ++unit) {
        weights[unit] *= scales[feature];
        biases[unit] -= weights[unit] * means[feature];
      }
      if (scales[feature] == 0) weights[0] = start[feature];
    }
  }

  std::vector<float> means;
  std::vector<float> scales;
};

class MemberTrainer {
 public:
  MemberTrainer(const std::vector<RankedList>& lists, int fold, Span<const float> start, std::uint64_t seed)
      : lists_(lists),
        fold_(fold),
        random_(seed, Stream::kStart, fold),
        network_(RankerNetwork::linear(start)),
        gradient_(start.size() + 2, kUnitsPerMember),
        first_moments_(start.size() + 2, kUnitsPerMember),
        second_moments_(start.size() + 2, kUnitsPerMember) {
    for (std::int64_t row = 0; row <= start.size(); ++row) {
      for (std::int64_t unit = 1; unit < kUnitsPerMember; ++unit) {
        network_.layers.row(row)[unit] = static_cast<float>(0.1 * random_.normal());
      }
    }
    for (const RankedList& list : lists) {
      if (list.fold != fold) order_.push_back(&list);
    }
    place_ = order_.size();
  }

  void step(float rate, float decay) {
    if (order_.empty()) return;
    for (std::int64_t taken = 0; taken < kBatchSize; ++taken) {
      if (place_ == order_.size()) {
        random_.shuffle(order_);
        place_ = 0;
      }
      loss_(network_, *order_[place_++], &gradient_);
    }
    ++steps_;
    const auto step_size =
        static_cast<float>(rate * std::sqrt(1 - std::pow(0.99, steps_)) / (1 - std::pow(0.9, steps_)));
    float* weights = network_.layers.row(0);
    float* gradient = gradient_.row(0);
    float* means = first_moments_.row(0);
    float* squares = second_moments_.row(0);
    for (std::int64_t at = 0; at < gradient_.rows() * kUnitsPerMember; ++at) {
      means[at] += 0.1F * (gradient[at] - means[at]);
      squares[at] += 0.01F * ((gradient[at] * gradient[at]) - squares[at]);
      const float decay_factor = at % kUnitsPerMember == 0 ? 1 : 1 - (rate * decay);
      weights[at] = (decay_factor * weights[at]) - (step_size * means[at] / std::sqrt(squares[at] + 1e-8F));
      gradient[at] = 0;
    }
    network_.layers.row(network_.n_features() + 1)[0] = 1;
  }

  /// Returns the loss on the member's fold, and keeps the network if that is the lowest yet.
  double validate() {
    double loss = 0;
    for (const RankedList& list : lists_) loss += list.fold == fold_ ? loss_(network_, list, nullptr) : 0;
    if (best.layers.rows() == 0 || loss < lowest_) {
      lowest_ = loss;
      best = copy_of(network_);
    }
    return loss;
  }

  RankerNetwork best;

 private:
  const std::vector<RankedList>& lists_;
  int fold_;
  Random random_;
  RankerNetwork network_;
  Matrix gradient_;
  Matrix first_moments_;
  Matrix second_moments_;
  std::vector<const RankedList*> order_;
  std::size_t place_ = 0;
  int steps_ = 0;
  double lowest_ = 0;
  NetworkLoss loss_;
};

}  // namespace

RankerNetwork RankerNetwork::linear(Span<const float> weights, std::int64_t units) {
  RankerNetwork network{Matrix(weights.size() + 2, units)};
  for (std::int64_t feature = 0; feature < weights.size(); ++feature) network.layers.row(feature)[0] = weights[feature];
  network.layers.row(weights.size() + 1)[0] = 1;
  return network;
}

void RankerNetwork::score(MatrixView<const float> features, std::vector<float>& hidden,
                          std::vector<float>& scores) const {
  const std::int64_t units = layers.cols();
  hidden.resize(features.rows() * units);
  scores.resize(features.rows());
  multiply_into({features.data(), features.rows(), n_features(), features.stride()}, layers.view(), hidden.data());
  for (std::int64_t row = 0; row < features.rows(); ++row) {
    for (std::int64_t first = 0; first < units; first += kUnitsPerMember) {
      float* inputs = hidden.data() + (row * units) + first;
      const float* offsets = biases() + first;
#pragma omp simd
      for (std::int64_t unit = 0; unit < kUnitsPerMember; ++unit) {
        const float input = inputs[unit] + offsets[unit];
        inputs[unit] = input > kUnitFloors[unit] ? input : kUnitFloors[unit];
      }
    }
    scores[row] = padded_dot(hidden.data() + (row * units), outputs(), units);
  }
}

double NetworkLoss::operator()(const RankerNetwork& network, const RankedList& list, Matrix* gradient) {
  network.score(list.rows(), hidden_, scores_);
  add_scaled(scores_.data(), 1, list.offsets.data(), list.size());
  const float highest = *std::max_element(scores_.begin() + list.n_targets, scores_.end());
  float negatives = 0;
  for (std::int64_t row = list.n_targets; row < list.size(); ++row) {
    negatives += scores_[row] = std::exp(scores_[row] - highest);
  }
  // Each score is overwritten by the loss's derivative with respect to it.
  double loss = 0;
  float target_derivative_sum = 0;
  for (std::int64_t row = 0; row < list.n_targets; ++row) {
    const float log_odds = highest + std::log(negatives) - scores_[row];
    loss += std::max(log_odds, 0.0F) + std::log1p(std::exp(-std::abs(log_odds)));
    scores_[row] = -list.weight / (1 + std::exp(std::min(-log_odds, 80.0F)));
    target_derivative_sum -= scores_[row];
  }
  if (gradient == nullptr) return list.weight * loss;
  for (std::int64_t row = list.n_targets; row < list.size(); ++row) scores_[row] *= target_derivative_sum / negatives;

  float* bias_gradient = gradient->row(network.n_features());
  float* output_gradient = gradient->row(network.n_features() + 1);
  const float* outputs = network.outputs();
  for (std::int64_t row = 0; row < list.size(); ++row) {
    float* units = hidden_.data() + (row * kUnitsPerMember);
    const float derivative = scores_[row];
#pragma omp simd
    for (std::int64_t unit = 0; unit < kUnitsPerMember; ++unit) {
      output_gradient[unit] += derivative * units[unit];
      const float if_active = derivative * outputs[unit];
      units[unit] = units[unit] > kUnitFloors[unit] ? if_active : 0;
      bias_gradient[unit] += units[unit];
    }
  }
  multiply_transposed_into(list.rows(), {hidden_.data(), list.size(), kUnitsPerMember}, gradient->row(0), true);
  return list.weight * loss;
}

std::vector<RankerNetwork> train_members(std::vector<RankedList>& lists, Span<const float> start, std::uint64_t seed,
                                         Run& run, const std::function<void(double)>& on_pass) {
  std::vector<RankerNetwork> networks;
  if (lists.empty()) {
    while (networks.size() < kMembers) networks.push_back(RankerNetwork::linear(start));
    return networks;
  }
  const Standardizer standardizer(lists, start.size(), run);
  std::vector<float> scaled(start.size());
  for (std::int64_t feature = 0; feature < start.size(); ++feature) {
    scaled[feature] = standardizer.scales[feature] > 0 ? start[feature] / standardizer.scales[feature] : 0;
  }
  std::vector<MemberTrainer> members;
  members.reserve(kMembers);
  for (int fold = 0; fold < kMembers; ++fold) members.emplace_back(lists, fold, scaled, seed);

  const auto n_lists = static_cast<double>(lists.size());
  const auto steps = static_cast<std::int64_t>(std::max(0.75 * n_lists / kBatchSize, 20.0));
  const double targets = std::accumulate(lists.begin(), lists.end(), 0.0, [](double sum, const RankedList& list) {
    return sum + (list.weight * static_cast<double>(list.n_targets));
  });
  const auto decay = static_cast<float>(0.03 * std::sqrt(1e4 / targets));
  const auto validate = [&] {
    return run.sum(kMembers, [&](std::int64_t member, int /*thread*/) { return members[member].validate(); });
  };
  validate();
  for (int pass = 0; pass < kRankerPasses; ++pass) {
    for (std::int64_t first = 0; first < steps; first += kStepsInTask) {
      run.for_each(kMembers, [&](std::int64_t member, int /*thread*/) {
        for (std::int64_t step = first; step < std::min(steps, first + kStepsInTask); ++step) {
          const float done = static_cast<float>((pass * steps) + step) / static_cast<float>(kRankerPasses * steps);
          members[member].step(0.01F * (1 - done), decay);
        }
      });
    }
    on_pass(validate() / targets);
  }
  for (MemberTrainer& member : members)
    standardizer.unstandardize(networks.emplace_back(std::move(member.best)), start);
  return networks;
}

RankerNetwork average_members(const std::vector<RankerNetwork>& members) {
  const std::int64_t rows = members[0].layers.rows();
  const auto size = static_cast<std::int64_t>(members.size());
  RankerNetwork joined{Matrix(rows, size * kUnitsPerMember)};
  for (std::int64_t member = 0; member < size; ++member) {
    for (std::int64_t row = 0; row < rows; ++row) {
      add_scaled(joined.layers.row(row) + (member * kUnitsPerMember), row + 1 < rows ? 1 : 1 / static_cast<float>(size),
                 members[member].layers.row(row), kUnitsPerMember);
    }
  }
  return joined;
}

}  // namespace parlearn::detail
