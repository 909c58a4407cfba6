#include "recommenders/feature_rankers/rival_lists.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/dispatch.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/feature_rankers/list_loss.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBlockUsers = 16;

// Floyd's algorithm for a uniform subset. `taken` has a 0 for each item, before and after.
void draw_sample(const std::vector<std::int32_t>& items, Random random, std::vector<bool>& taken,
                 Span<std::int32_t> sample) {
  std::int64_t bound = static_cast<std::int64_t>(items.size()) - sample.size();
  for (std::int32_t& drawn : sample) {
    const std::int64_t wanted = random.below(++bound);
    drawn = static_cast<std::int32_t>(taken[wanted] ? bound - 1 : wanted);
    taken[drawn] = true;
  }
  std::sort(sample.begin(), sample.end());
  for (std::int32_t& drawn : sample) {
    taken[drawn] = false;
    drawn = items[drawn];
  }
}

}  // namespace

// One thread's workspace, which it reuses for each block of users.
class RivalLists::Block {
 public:
  Block(const RivalLists& lists, const Matrix& users, const Matrix& items, WhichSide side)
      : lists_(lists),
        all_users_(users),
        all_items_(items),
        side_(side),
        width_(users.cols()),
        users_(kBlockUsers, width_),
        rivals_(lists.n_rivals_, width_),
        rival_columns_(width_, lists.n_rivals_),
        scores_(kBlockUsers, lists.n_rivals_),
        slopes_(side == WhichSide::kUsers ? kBlockUsers : lists.n_rivals_, width_) {}

  double add(std::int64_t block, double* slopes, StopPoll& poll) {
    const Span<const std::int32_t> users = lists_.users_of(block);
    const Span<const std::int32_t> rivals = lists_.rivals_of(block);
    gather(users, rivals);
    multiply(users_, rival_columns_, scores_, users.size());
    double loss = 0;
    for (std::int64_t place = 0; place < users.size(); ++place) {
      loss += add_user(users[place], rivals, scores_.row(place), slopes, poll);
    }
    if (slopes == nullptr) return loss;
    // The scores are now their slopes G: the users' are G rivals, and the rivals' are G' users.
    if (side_ == WhichSide::kUsers) {
      multiply(scores_, rivals_, slopes_, users.size());
    } else {
      kernel_.multiply({scores_.row(0), 1, scores_.stride(), users_.row(0), users_.stride(), slopes_.row(0),
                        slopes_.stride(), rivals.size(), slopes_.stride(), users.size(), false});
    }
    const Span<const std::int32_t> rows = side_ == WhichSide::kUsers ? users : rivals;
    for (std::int64_t place = 0; place < rows.size(); ++place) {
      kernel_.list_loss.add_scaled(slopes + (rows[place] * width_), 1, slopes_.row(place), width_);
    }
    return loss;
  }

 private:
  void multiply(const Matrix& left, const Matrix& right, Matrix& out, std::int64_t rows) const {
    kernel_.multiply({left.row(0), left.stride(), 1, right.row(0), right.stride(), out.row(0), out.stride(), rows,
                      out.stride(), left.cols(), false});
  }

  void gather(Span<const std::int32_t> users, Span<const std::int32_t> rivals) {
    for (std::int64_t place = 0; place < users.size(); ++place) {
      std::copy_n(all_users_.row(users[place]), width_, users_.row(place));
    }
    if (std::exchange(gathered_, rivals.data()) == rivals.data()) return;
    for (std::int64_t place = 0; place < rivals.size(); ++place) {
      const float* factors = all_items_.row(rivals[place]);
      std::copy_n(factors, width_, rivals_.row(place));
      for (std::int64_t col = 0; col < width_; ++col) rival_columns_.row(col)[place] = factors[col];
    }
  }

  // Replaces the rivals' scores by their slopes, and adds the slopes that come from the user's own events.
  double add_user(std::int32_t user, Span<const std::int32_t> rivals, float* scores, double* slopes, StopPoll& poll) {
    const Csr& weights = lists_.weights_;
    const std::int64_t first = weights.offsets[user];
    const float* factors = all_users_.row(user);
    list_.rival_scores.assign(scores, scores + rivals.size());
    list_.targets.resize(weights.row_size(user));
    std::int64_t rival = 0;
    for (std::int64_t at = 0; at < weights.row_size(user); ++at) {
      const std::int32_t item = weights.indices[first + at];
      while (rival + 1 < rivals.size() && rivals[rival] < item) ++rival;
      const bool is_rival = rivals[rival] == item;
      const double score = is_rival ? scores[rival] : wide_dot(factors, all_items_.row(item), width_);
      list_.targets[at] = {weights.values[first + at], score, is_rival};
    }
    const double loss = list_.evaluate(lists_.n_items_, slopes != nullptr, poll);
    if (slopes == nullptr) return loss;
    std::copy_n(list_.rival_slopes.begin(), rivals.size(), scores);
    for (std::int64_t at = 0; at < weights.row_size(user); ++at) {
      const std::int32_t item = weights.indices[first + at];
      const bool of_users = side_ == WhichSide::kUsers;
      kernel_.list_loss.add_scaled(slopes + ((of_users ? user : item) * width_), list_.targets[at].slope,
                                   of_users ? all_items_.row(item) : factors, width_);
    }
    return loss;
  }

  const kernels::Table& kernel_ = kernels::active();
  const RivalLists& lists_;
  const Matrix& all_users_;
  const Matrix& all_items_;
  WhichSide side_;
  std::int64_t width_;
  Matrix users_;
  Matrix rivals_;
  Matrix rival_columns_;
  Matrix scores_;
  Matrix slopes_;
  const std::int32_t* gathered_ = nullptr;
  ListLoss list_;
};

RivalLists::RivalLists(Csr weights, const std::vector<std::int32_t>& items, std::int64_t n_rivals, std::uint64_t seed,
                       Run& run)
    : weights_(std::move(weights)),
      n_items_(static_cast<std::int64_t>(items.size())),
      n_rivals_(std::min(n_rivals, n_items_)) {
  for (std::int32_t user = 0; user < weights_.rows; ++user) {
    if (weights_.row_size(user) > 0) users_.push_back(user);
  }
  for (const float weight : weights_.values) total_weight_ += std::abs(weight);
  n_blocks_ = (static_cast<std::int64_t>(users_.size()) + kBlockUsers - 1) / kBlockUsers;
  if (n_rivals_ == n_items_) {
    rivals_ = items;
    return;
  }
  rivals_.resize(n_blocks_ * n_rivals_);
  run.for_ranges(n_blocks_, 1 + ((1 << 15) / n_rivals_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<bool> taken(n_items_);
    for (std::int64_t block = begin; block < end; ++block) {
      draw_sample(items, Random(seed, Stream::kNegatives, block), taken, {&rivals_[block * n_rivals_], n_rivals_});
    }
  });
}

Span<const std::int32_t> RivalLists::users_of(std::int64_t block) const {
  const std::int64_t first = block * kBlockUsers;
  return {&users_[first], std::min(kBlockUsers, static_cast<std::int64_t>(users_.size()) - first)};
}

Span<const std::int32_t> RivalLists::rivals_of(std::int64_t block) const {
  return {&rivals_[n_rivals_ == n_items_ ? 0 : block * n_rivals_], n_rivals_};
}

double RivalLists::evaluate(const Matrix& users, const Matrix& items, WhichSide side, double* slopes, Run& run) const {
  const std::int64_t width = users.cols();
  const auto cost_of = [&](std::int64_t block) {
    constexpr std::int64_t kPowerCycles = 20;
    const Span<const std::int32_t> members = users_of(block);
    const std::int64_t n_events = weights_.offsets[*(members.end() - 1) + 1] - weights_.offsets[members[0]];
    return (2 * n_events * (n_rivals_ + width)) + (n_rivals_ * ((kBlockUsers * kPowerCycles) + (4 * width)));
  };
  // Blocks share their items, but no users.
  const bool is_shared = slopes != nullptr && side == WhichSide::kItems;
  const auto add_blocks = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    Block workspace(*this, users, items, side);
    StopPoll poll(run, thread);
    double loss = 0;
    for (std::int64_t block = begin; block < end && !poll.after(n_rivals_ * width); ++block) {
      loss += workspace.add(block, is_shared ? sums : slopes, poll);
    }
    return loss;
  };
  const PartialSums parts(is_shared ? items.rows() * width : 0, n_blocks_, cost_of);
  return parts.add_up(add_blocks, is_shared ? slopes : nullptr, run);
}

double RivalLists::bytes(double n_events, double n_users, double n_rivals, double width, int threads) {
  const double workspace = n_rivals * ((3 * (width + kRowPadding)) + (2 * kBlockUsers));
  return sizeof(float) * ((2 * n_events) + (n_users * (3 + (n_rivals / kBlockUsers))) + (threads * workspace));
}

}  // namespace parlearn::detail
