// A step takes a fixed number of chunks of the log. Each chunk finds its gradients against the frozen model, with
// its own sample of negatives; then each row takes its gradients in the chunks' order, by AdaGrad.
#include "recommenders/blend/sequence_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "recommenders/blend/vector_math.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// The sizes bound the work of a step. No separate tuning of these constants is recorded.
constexpr std::int64_t kContextLength = 48;
constexpr std::int64_t kChunkTargets = 256;
constexpr std::int64_t kSequenceNegatives = 192;
constexpr std::int64_t kUpdatePartitions = 8;  // disjoint sets of item rows, each updated by one task
constexpr float kInitialNorm = 3;
constexpr float kInitialAccumulator = 10;  // AdaGrad's initial sum of squares
constexpr float kSequenceWeightDecay = 0.03F;
constexpr float kBiasRateScale = 0.3F;  // of biases and gates, as a fraction of the factors' learning rate
constexpr auto kDecays = static_cast<std::int64_t>(kSequenceDecays.size());

// A run of at most kContextLength places of one user's history: one training sequence.
struct Segment {
  std::int64_t begin;
  std::int64_t end;
};

// Consecutive segments of a user overlap by one place, so that every place but the user's first is a target once.
std::vector<Segment> shuffled_segments(const Timeline& log, Random random) {
  std::vector<Segment> segments;
  for (std::int32_t user = 0; user < log.rows(); ++user) {
    const std::int64_t end = log.offsets[user + 1];
    std::int64_t begin = log.offsets[user];
    std::int64_t length = end - begin > kContextLength ? 2 + random.below(kContextLength - 1) : kContextLength;
    for (; begin + 1 < end; begin += std::exchange(length, kContextLength) - 1) {
      segments.push_back({begin, std::min(end, begin + length)});
    }
  }
  random.shuffle(segments);
  return segments;
}

std::vector<float> count_likes_in(const Timeline& log, std::int64_t n_items) {
  std::vector<float> likes(n_items);
  for (std::int64_t place = 0; place < log.size(); ++place) likes[log.items[place]] += log.value(place) > 0 ? 1 : 0;
  return likes;
}

// Draws items in proportion to the square root of their likes.
class NegativeSampler {
 public:
  explicit NegativeSampler(const std::vector<float>& likes)
      : cumulative_(likes.size()), log_probabilities_(likes.size()) {
    double total = 0;
    for (std::size_t item = 0; item < likes.size(); ++item) cumulative_[item] = total += std::sqrt(likes[item] + 0.1);
    for (std::size_t item = 0; item < likes.size(); ++item) {
      log_probabilities_[item] = static_cast<float>(std::log(std::sqrt(likes[item] + 0.1) / total));
    }
  }

  /// One from the `stratum`-th of kSequenceNegatives equal parts.
  [[nodiscard]] std::int32_t draw(std::int64_t stratum, Random& random) const {
    const double point = (static_cast<double>(stratum) + random.uniform()) / kSequenceNegatives * cumulative_.back();
    return static_cast<std::int32_t>(std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, point) -
                                     cumulative_.begin());
  }
  [[nodiscard]] float log_probability(std::int32_t item) const { return log_probabilities_[item]; }

 private:
  std::vector<double> cumulative_;
  std::vector<float> log_probabilities_;
};

// e^x within 2% for |x| <= 8, as (1 + y + y^2/2)^64 with y = x/64. It is never 0, and the loop vectorises.
float fast_exp(float power) {
  const float part = std::min(std::max(power, -30.0F), 30.0F) / 64;
  float value = 1 + (part * (1 + (part / 2)));
  for (int squaring = 0; squaring < 6; ++squaring) value *= value;
  return value;
}

// The forward and backward pass for a mini-batch of at most kChunkTargets targets, which share their negatives.
class SequenceChunk {
 public:
  explicit SequenceChunk(std::int64_t rank)
      : input_gradients(kChunkTargets, rank),
        output_gradients(kChunkTargets + kSequenceNegatives, rank),
        bias_gradients(kChunkTargets + kSequenceNegatives),
        gate_gradients(kDecays, rank),
        means_(kChunkTargets * kDecays, rank),
        queries_(kChunkTargets, rank),
        query_gradients_(kChunkTargets, rank),
        negatives_(kSequenceNegatives, rank),
        negatives_transposed_(rank, kSequenceNegatives),
        scores_(kChunkTargets, kSequenceNegatives),
        mean_gradients_(kDecays, rank) {}

  /// Returns the sum of the losses.
  double differentiate(const Timeline& log, Span<const Segment> segments, const SequenceModel& model,
                       const NegativeSampler& sampler, Random random) {
    read(log, segments);
    forward(model);
    const double loss = softmax(model, sampler, random);
    backward(model);
    return loss;
  }

  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> outputs;  ///< Each input's target, and then the negatives.
  Matrix input_gradients;
  Matrix output_gradients;
  std::vector<float> bias_gradients;
  Matrix gate_gradients;

 private:
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(inputs.size()); }

  void read(const Timeline& log, Span<const Segment> segments) {
    inputs.clear();
    outputs.clear();
    depths_.clear();
    for (const Segment& segment : segments) {
      std::int32_t previous = kUnknown;
      for (std::int64_t place = segment.begin, depth = 0; place < segment.end; ++place) {
        if (log.value(place) <= 0) continue;
        if (previous != kUnknown) {
          inputs.push_back(previous);
          outputs.push_back(log.items[place]);
          depths_.push_back(depth++);
        }
        previous = log.items[place];
      }
    }
  }

  // The weight of the latest input in a mean over depth + 1 of them.
  static float latest_weight(std::int64_t decay, std::int64_t depth) {
    static const auto shares = [] {
      std::array<std::array<float, kContextLength>, kDecays> table{};
      for (std::int64_t row = 0; row < kDecays; ++row) {
        float total = 0;
        for (float& entry : table[row]) entry = 1 / (total = 1 + (kSequenceDecays[row] * total));
      }
      return table;
    }();
    return shares[decay][depth];
  }

  void forward(const SequenceModel& model) {
    const std::int64_t stride = queries_.stride();
    for (std::int64_t at = 0; at < size(); ++at) {
      const float* input = model.inputs.row(inputs[at]);
      float* query = queries_.row(at);
      std::fill_n(query, stride, 0);
      for (std::int64_t decay = 0; decay < kDecays; ++decay) {
        const float input_weight = latest_weight(decay, depths_[at]);
        const float* earlier = depths_[at] == 0 ? input : means_.row(((at - 1) * kDecays) + decay);
        const float* gate = model.gates.row(decay);
        float* mean = means_.row((at * kDecays) + decay);
#pragma omp simd
        for (std::int64_t col = 0; col < stride; ++col) {
          mean[col] = earlier[col] + (input_weight * (input[col] - earlier[col]));
          query[col] += gate[col] * mean[col];
        }
      }
    }
  }

  double softmax(const SequenceModel& model, const NegativeSampler& sampler, Random& random) {
    const std::int64_t stride = queries_.stride();
    std::array<float, kSequenceNegatives> offsets{};
    for (std::int64_t negative = 0; negative < kSequenceNegatives; ++negative) {
      const std::int32_t item = outputs.emplace_back(sampler.draw(negative, random));
      offsets[negative] = model.biases[item] - sampler.log_probability(item);
      std::copy_n(model.outputs.row(item), stride, negatives_.row(negative));
      for (std::int64_t col = 0; col < negatives_.cols(); ++col) {
        negatives_transposed_.row(col)[negative] = negatives_.row(negative)[col];
      }
    }
    const MatrixView<const float> queries(queries_.row(0), size(), queries_.cols(), stride);
    multiply_into(queries, negatives_transposed_.view(), scores_.row(0));
    float* negative_biases = bias_gradients.data() + size();
    std::fill_n(negative_biases, kSequenceNegatives, 0);
    double loss = 0;
    for (std::int64_t at = 0; at < size(); ++at) {
      const std::int32_t target = outputs[at];
      const float own = padded_dot(queries_.row(at), model.outputs.row(target), stride) + model.biases[target] -
                        sampler.log_probability(target);
      float* row = scores_.row(at);
      float others = 0;
#pragma omp simd reduction(+ : others)
      for (std::int64_t negative = 0; negative < kSequenceNegatives; ++negative) {
        row[negative] = fast_exp(row[negative] + offsets[negative] - own);
        others += row[negative];
      }
      const float probability = 1 / (1 + others);
#pragma omp simd
      for (std::int64_t negative = 0; negative < kSequenceNegatives; ++negative)
        negative_biases[negative] += row[negative] *= probability;
      bias_gradients[at] = probability - 1;
      loss -= std::log(probability);
    }
    const MatrixView<const float> probabilities(scores_.row(0), size(), kSequenceNegatives);
    multiply_into(probabilities, negatives_.view(), query_gradients_.row(0));
    multiply_transposed_into(probabilities, queries, output_gradients.row(size()), false);
    return loss;
  }

  void backward(const SequenceModel& model) {
    const std::int64_t stride = queries_.stride();
    std::fill_n(gate_gradients.row(0), kDecays * stride, 0);
    std::fill_n(mean_gradients_.row(0), kDecays * stride, 0);
    for (std::int64_t at = size() - 1; at >= 0; --at) {
      float* query_gradient = query_gradients_.row(at);
      add_scaled(query_gradient, bias_gradients[at], model.outputs.row(outputs[at]), stride);
      std::transform(queries_.row(at), queries_.row(at + 1), output_gradients.row(at),
                     [weight = bias_gradients[at]](float value) { return weight * value; });
      float* input = input_gradients.row(at);
      std::fill_n(input, stride, 0);
      for (std::int64_t decay = 0; decay < kDecays; ++decay) {
        const float input_weight =
            latest_weight(decay, depths_[at]);  // 1 at a segment's start, which leaves nothing to carry
        const float* gate = model.gates.row(decay);
        const float* mean = means_.row((at * kDecays) + decay);
        float* gate_gradient = gate_gradients.row(decay);
        float* mean_gradient = mean_gradients_.row(decay);
#pragma omp simd
        for (std::int64_t col = 0; col < stride; ++col) {
          const float of_mean = mean_gradient[col] + (gate[col] * query_gradient[col]);
          gate_gradient[col] += mean[col] * query_gradient[col];
          input[col] += input_weight * of_mean;
          mean_gradient[col] = (1 - input_weight) * of_mean;
        }
      }
    }
  }

  std::vector<std::int64_t> depths_;  // of each input: the number of inputs before it in its segment
  Matrix means_;
  Matrix queries_;
  Matrix query_gradients_;
  Matrix negatives_;
  Matrix negatives_transposed_;
  Matrix scores_;
  Matrix mean_gradients_;
};

// AdaGrad with one sum of squares for a row. Returns the step's length.
float adagrad_step(float* row, const float* gradient, std::int64_t stride, float rate, float weight_decay,
                   float& squares) {
  squares += padded_dot(gradient, gradient, stride);
  const float length = rate / std::sqrt(squares);
  const float kept = 1 - (length * weight_decay);
  for (std::int64_t col = 0; col < stride; ++col) row[col] = (kept * row[col]) - (length * gradient[col]);
  return length;
}

}  // namespace

void SequenceModel::encode(const History& history, float* query) const {
  std::fill_n(query, inputs.stride(), 0);
  std::vector<float> sum(inputs.stride());
  for (std::int64_t decay = 0; decay < kDecays; ++decay) {
    std::fill(sum.begin(), sum.end(), 0);
    float weight = 1;
    float total = 0;
    const std::int64_t first = std::max<std::int64_t>(0, history.size() - kContextLength);
    for (std::int64_t place = history.size() - 1; place >= first && weight > 1e-4F; --place) {
      if (!history.is_like(place) || history.items[place] >= inputs.rows()) continue;
      add_scaled(sum.data(), weight, inputs.row(history.items[place]), inputs.stride());
      total += weight;
      weight *= kSequenceDecays[decay];
    }
    for (std::int64_t col = 0; total > 0 && col < inputs.cols(); ++col) {
      query[col] += gates.row(decay)[col] * sum[col] / total;
    }
  }
}

SequenceModel initial_sequence_model(const Matrix& item_factors, const Timeline& log) {
  const std::int64_t n_items = item_factors.rows();
  const std::int64_t rank = item_factors.cols();
  SequenceModel model{Matrix(n_items, rank), Matrix(n_items, rank), Buffer<float>(n_items), Matrix(kDecays, rank)};
  const std::vector<float> likes = count_likes_in(log, n_items);
  for (std::int64_t item = 0; item < n_items; ++item) {
    const float* row = item_factors.row(item);
    const float scale = kInitialNorm / std::sqrt(padded_dot(row, row, item_factors.stride()) + 1e-2F);
    add_scaled(model.inputs.row(item), scale, row, rank);
    add_scaled(model.outputs.row(item), scale, row, rank);
    model.biases[item] = 0.5F * std::log(likes[item] + 0.1F);
  }
  for (std::int64_t decay = 0; decay < kDecays; ++decay) std::fill_n(model.gates.row(decay), rank, 0.5F);
  return model;
}

void train_sequence_model(const Timeline& log, double length, float rate, std::uint64_t seed, SequenceModel& model,
                          Run& run, const std::function<void(double)>& on_pass) {
  const std::int64_t n_items = model.inputs.rows();
  const std::int64_t stride = model.inputs.stride();
  const NegativeSampler sampler(count_likes_in(log, n_items));
  // More chunks to a step keep more threads busy, but a row must not take many stale gradients at once.
  const std::int64_t n_chunks = std::clamp<std::int64_t>(log.size() >> 16, 2, 16);
  std::vector<SequenceChunk> chunks;
  while (static_cast<std::int64_t>(chunks.size()) < n_chunks) chunks.emplace_back(model.inputs.cols());
  std::vector<float> input_squares(n_items, kInitialAccumulator);
  std::vector<float> output_squares(n_items, kInitialAccumulator);
  std::vector<float> gate_squares(kDecays, 1);

  const auto passes = static_cast<int>(std::ceil(length));
  for (int pass = 0; pass < passes; ++pass) {
    Random random(seed, Stream::kBatches, pass);
    std::vector<Segment> segments = shuffled_segments(log, random);
    segments.resize(static_cast<std::size_t>(std::ceil(static_cast<double>(segments.size()) * length / passes)));
    std::vector<std::int64_t> cuts{0};
    std::int64_t n_targets = 0;
    for (std::int64_t at = 0, filled = 0; at < static_cast<std::int64_t>(segments.size()); ++at) {
      const std::int64_t targets = segments[at].end - segments[at].begin - 1;
      if (filled + targets > kChunkTargets) cuts.push_back(at);
      filled = (cuts.back() == at ? 0 : filled) + targets;
      n_targets += targets;
    }
    cuts.push_back(static_cast<std::int64_t>(segments.size()));
    const auto n_cuts = static_cast<std::int64_t>(cuts.size()) - 1;
    double loss = 0;
    for (std::int64_t first = 0; first < n_cuts; first += n_chunks) {
      const std::int64_t count = std::min(n_chunks, n_cuts - first);
      loss += run.sum(count, [&](std::int64_t chunk, int /*thread*/) {
        const std::int64_t cut = first + chunk;
        return chunks[chunk].differentiate(log, {segments.data() + cuts[cut], cuts[cut + 1] - cuts[cut]}, model,
                                           sampler, Random(seed + pass, Stream::kNegatives, cut));
      });
      const float step = rate * (1 - ((pass + (static_cast<float>(first) / n_cuts)) / passes));
      run.for_each(kUpdatePartitions, [&](std::int64_t partition, int /*thread*/) {
        const auto is_in_partition = [&](std::int32_t item) {
          return (item / kRowPadding) % kUpdatePartitions == partition;
        };
        for (const SequenceChunk& chunk : Span(chunks.data(), count)) {
          for (std::size_t at = 0; at < chunk.outputs.size(); ++at) {
            const bool is_target = at < chunk.inputs.size();
            if (const std::int32_t item = chunk.outputs[at]; is_in_partition(item)) {
              model.biases[item] -= kBiasRateScale * chunk.bias_gradients[at] *
                                    adagrad_step(model.outputs.row(item), chunk.output_gradients.row(at), stride, step,
                                                 is_target ? kSequenceWeightDecay : 0, output_squares[item]);
            }
            if (!is_target || !is_in_partition(chunk.inputs[at])) continue;
            adagrad_step(model.inputs.row(chunk.inputs[at]), chunk.input_gradients.row(at), stride, step,
                         kSequenceWeightDecay, input_squares[chunk.inputs[at]]);
          }
          if (partition >= kDecays) continue;
          adagrad_step(model.gates.row(partition), chunk.gate_gradients.row(partition), stride, kBiasRateScale * step,
                       0, gate_squares[partition]);
        }
      });
    }
    on_pass(loss / static_cast<double>(std::max<std::int64_t>(n_targets, 1)));
  }
}

}  // namespace parlearn::detail
