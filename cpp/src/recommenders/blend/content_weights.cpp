#include "recommenders/blend/content_weights.hpp"

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "linalg/cholesky.hpp"
#include "recommenders/blend/signal_index.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMaxHeldOutItems = 1500;
constexpr std::size_t kMaxUsers = 1000;
constexpr int kNewtonSteps = 12;
constexpr double kPriorPrecision = 0.1;               // of the prior on the weights; weak beside a sum over users
constexpr std::int64_t kFittedTerms = kConstantTerm;  // a softmax is invariant to the constant term
using Terms = std::array<float, kFittedTerms>;
using Vector = std::array<double, kFittedTerms>;

struct ContentExample {
  std::vector<ScoredId> profile;
  std::vector<std::int32_t> targets;  // places among the held-out items
  std::vector<Terms> terms;           // of each held-out item
};

std::vector<ContentExample> sample_users(const Csr& events, Span<const std::int32_t> held_out, std::uint64_t seed) {
  std::vector<std::int32_t> place_of(events.cols, kUnknown);
  for (std::int32_t place = 0; place < held_out.size(); ++place) place_of[held_out[place]] = place;
  std::vector<ContentExample> users;
  for (const std::int32_t row : Random(seed, Stream::kHoldOut, 1).permutation(events.rows)) {
    ContentExample user;
    const std::int64_t stride = 1 + (events.row_size(row) / (2 * kProfileLength));
    for (std::int64_t at = events.offsets[row]; at < events.offsets[row + 1]; ++at) {
      if (!(events.values[at] > 0)) continue;
      if (const std::int32_t place = place_of[events.indices[at]]; place != kUnknown) {
        user.targets.push_back(place);
      } else if (at % stride == 0) {
        user.profile.emplace_back(events.indices[at], 1);
      }
    }
    if (!user.profile.empty() && !user.targets.empty()) users.push_back(std::move(user));
    if (users.size() == kMaxUsers) break;
  }
  return users;
}

// Minus the mean logarithm of the targets' softmax, with its derivatives.
struct SoftmaxLoss {
  void add(const SoftmaxLoss& other) {
    value += other.value;
    log_mean += other.log_mean;
    for (std::size_t at = 0; at < gradient.size(); ++at) gradient[at] += other.gradient[at];
    for (std::size_t at = 0; at < hessian.size(); ++at) hessian[at] += other.hessian[at];
  }

  double value = 0;
  double log_mean = 0;  // ln(the mean of exp(affinity))
  Vector gradient{};
  std::array<double, kFittedTerms * kFittedTerms> hessian{};
};

SoftmaxLoss loss_of(const ContentExample& user, const Vector& weights) {
  std::vector<double> affinities(user.terms.size());
  for (std::size_t item = 0; item < affinities.size(); ++item) {
    for (std::int64_t term = 0; term < kFittedTerms; ++term) affinities[item] += weights[term] * user.terms[item][term];
  }
  const double largest = *std::max_element(affinities.begin(), affinities.end());
  SoftmaxLoss loss;
  double total = 0;
  for (std::size_t item = 0; item < affinities.size(); ++item) {
    const double probability = std::exp(affinities[item] - largest);
    const Terms& terms = user.terms[item];
    total += probability;
    for (std::int64_t row = 0; row < kFittedTerms; ++row) {
      loss.gradient[row] += probability * terms[row];
      for (std::int64_t col = 0; col <= row; ++col) {
        loss.hessian[(row * kFittedTerms) + col] += probability * terms[row] * terms[col];
      }
    }
  }
  for (std::int64_t row = 0; row < kFittedTerms; ++row) {
    loss.gradient[row] /= total;
    for (std::int64_t col = 0; col <= row; ++col) {
      double& entry = loss.hessian[(row * kFittedTerms) + col];
      entry = (entry / total) - (loss.gradient[row] * loss.gradient[col]);
    }
  }
  loss.value = largest + std::log(total);
  loss.log_mean = loss.value - std::log(static_cast<double>(affinities.size()));
  const double share = 1 / static_cast<double>(user.targets.size());
  for (const std::int32_t target : user.targets) {
    loss.value -= share * affinities[target];
    for (std::int64_t term = 0; term < kFittedTerms; ++term) loss.gradient[term] -= share * user.terms[target][term];
  }
  return loss;
}

// Newton's method, which halves a step that raised the loss. The constant makes the mean of exp(affinity) about 1.
ContentWeights minimize_loss(const std::vector<ContentExample>& users, Run& run) {
  ContentWeights best = kDefaultContentWeights;
  double lowest = std::numeric_limits<double>::infinity();
  Vector weights{};
  std::copy_n(best.begin(), kFittedTerms, weights.begin());
  std::vector<SoftmaxLoss> losses(users.size());
  for (int step = 0; step < kNewtonSteps; ++step) {
    run.for_each(static_cast<std::int64_t>(users.size()),
                 [&](std::int64_t at, int /*thread*/) { losses[at] = loss_of(users[at], weights); });
    SoftmaxLoss sum;
    for (const SoftmaxLoss& loss : losses) sum.add(loss);
    for (std::int64_t term = 0; term < kFittedTerms; ++term) {
      const double gap = weights[term] - kDefaultContentWeights[term];
      sum.value += kPriorPrecision * gap * gap / 2;
      sum.gradient[term] += kPriorPrecision * gap;
      sum.hessian[term * (kFittedTerms + 1)] += kPriorPrecision;
    }
    if (!(sum.value < lowest)) {
      for (std::int64_t term = 0; term < kFittedTerms; ++term) weights[term] = (weights[term] + best[term]) / 2;
      continue;
    }
    const double gain = std::exchange(lowest, sum.value) - sum.value;
    std::copy(weights.begin(), weights.end(), best.begin());
    best[kConstantTerm] = static_cast<float>(-sum.log_mean / static_cast<double>(users.size()));
    if (gain < 0.01) break;
    solve_semidefinite({sum.hessian.data(), kFittedTerms, kFittedTerms}, sum.gradient.data(), 1e-12);
    for (std::int64_t term = 0; term < kFittedTerms; ++term) weights[term] -= sum.gradient[term];
  }
  return best;
}

}  // namespace

ContentWeights fit_content_weights(const ContentSpace& space, const Csr& events, Span<const std::int32_t> likes,
                                   Span<const std::int32_t> known, std::uint64_t seed, Run& run) {
  const Span<const std::int32_t> held_out(known.data(), std::min(known.size() / 5, kMaxHeldOutItems));
  std::vector<ContentExample> users = sample_users(events, held_out, seed);
  if (users.empty()) return kDefaultContentWeights;
  ContentEstimates estimates =
      estimate_from_content(space, likes, {held_out.end(), known.size() - held_out.size()}, held_out, run);
  const std::int64_t stride = space.factors.stride();
  for (std::int64_t item = 0; item < held_out.size(); ++item) scale_to_unit(estimates.directions.row(item), stride);
  const Csr inverted = invert_features(space.features, held_out, run);
  std::vector<std::optional<ContentProfile>> profiles(run.threads());
  run.for_each(static_cast<std::int64_t>(users.size()), [&](std::int64_t at, int thread) {
    ContentProfile& profile = profiles[thread] ? *profiles[thread] : profiles[thread].emplace(space);
    profile.load(users[at].profile, inverted);
    users[at].terms.resize(held_out.size());
    for (std::int64_t item = 0; item < held_out.size(); ++item) {
      users[at].terms[item] = {profile.cosines[item],
                               root_cosine(profile.cosines[item]),
                               padded_dot(profile.direction.data(), estimates.directions.row(item), stride),
                               padded_dot(profile.direction.data(), estimates.weighted_directions.row(item), stride),
                               estimates.popularities[item],
                               estimates.typicality[item]};
    }
  });
  return minimize_loss(users, run);
}

}  // namespace parlearn::detail
