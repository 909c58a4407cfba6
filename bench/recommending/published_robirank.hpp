#pragma once
// RoBiRank as published (Yun, Raman and Vishwanathan, 2014), in plain serial code: the tiled solver's baseline here
// and its reference in the tests. Updates with one rival each alternate with an exact step for
// xi = 1 / (1 + S), which makes -log2(xi) + (xi (1 + S) - 1) / ln 2 a tight upper bound on log2(1 + S).
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "parlearn/recommender.hpp"

namespace parlearn::bench {

/// Every event is a like of weight 1, and the penalty is count-weighted.
class PublishedRoBiRank {
 public:
  using Rows = std::vector<std::vector<double>>;

  PublishedRoBiRank(const Events& events, std::int32_t n_users, std::int32_t n_items, std::int64_t n_factors,
                    double regularization)
      : regularization_(regularization),
        users_(random_rows(n_users, n_factors)),
        items_(random_rows(n_items, n_factors)) {
    for (std::int64_t event = 0; event < events.users.size(); ++event) {
      likes_.push_back({events.users[event], events.items[event], 1.0 / n_items});
    }
    std::sort(likes_.begin(), likes_.end(), [](const Like& left, const Like& right) { return left.user < right.user; });
  }

  void take_factors(const Recommender& model) {
    const auto take = [](MatrixView<const float> from, Rows& to) {
      for (std::int64_t row = 0; row < from.rows(); ++row) std::copy_n(from.row(row), from.cols(), to[row].begin());
    };
    take(model.user_factors(), users_);
    take(model.item_factors(), items_);
  }

  /// As many updates as there are likes.
  void update_factors(double step) {
    const auto n_rivals = static_cast<double>(items_.size() - 1);
    for (std::size_t update = 0; update < likes_.size(); ++update) {
      const Like& like = likes_[random_() % likes_.size()];
      std::vector<double>& user = users_[like.user];
      std::vector<double>& item = items_[like.item];
      std::vector<double>& rival = items_[(like.item + 1 + (random_() % (items_.size() - 1))) % items_.size()];
      const double lead = dot(user, item) - dot(user, rival);
      constexpr double kLargestPull = 20;  // single pulls reach the number of items
      const double pull = std::min(kLargestPull, n_rivals * like.xi / (std::log(2) * (1 + std::exp2(lead))));
      for (std::size_t at = 0; at < user.size(); ++at) {
        const double old_user = user[at];
        user[at] += step * ((pull * (item[at] - rival[at])) - (regularization_ * old_user));
        item[at] += step * ((pull * old_user) - (regularization_ * item[at]));
        rival[at] -= step * pull * old_user;
      }
    }
  }

  void update_xi() {
    each_rank_bound([](Like& like, double ahead) { like.xi = 1 / (1 + ahead); });
  }

  /// The exact objective, for each like.
  double objective() {
    return mean_with_penalty([](const Like& /*like*/, double ahead) { return std::log2(1 + ahead); });
  }

  /// Its upper bound at the present xi.
  double bound() {
    return mean_with_penalty([](const Like& like, double ahead) {
      return -std::log2(like.xi) + (((like.xi * (1 + ahead)) - 1) / std::log(2));
    });
  }

 private:
  struct Like {
    std::int32_t user;
    std::int32_t item;
    double xi;
  };

  static double dot(const std::vector<double>& left, const std::vector<double>& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  }

  Rows random_rows(std::int32_t count, std::int64_t n_factors) {
    Rows rows(count, std::vector<double>(n_factors));
    for (std::vector<double>& row : rows) {
      std::generate(row.begin(), row.end(), [&] { return 0.1 * ((static_cast<double>(random_()) * 0x1p-64) - 0.5); });
    }
    return rows;
  }

  // Calls visit(like, S).
  template <class Visit>
  void each_rank_bound(const Visit& visit) {
    std::vector<double> powers(items_.size());
    std::int32_t scored = -1;
    for (Like& like : likes_) {
      if (like.user != scored) {
        scored = like.user;
        std::transform(items_.begin(), items_.end(), powers.begin(),
                       [&](const std::vector<double>& item) { return std::exp2(dot(users_[scored], item)); });
      }
      double ahead = -1;  // the item's tie with itself
      for (const double power : powers) ahead += std::log2(1 + (power / powers[like.item]));
      visit(like, ahead);
    }
  }

  template <class Term>
  double mean_with_penalty(const Term& term) {
    double total = 0;
    each_rank_bound([&](const Like& like, double ahead) {
      const double squares = dot(users_[like.user], users_[like.user]) + dot(items_[like.item], items_[like.item]);
      total += term(like, ahead) + (regularization_ / 2 * squares);
    });
    return total / static_cast<double>(likes_.size());
  }

  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): runs should repeat
  double regularization_;
  Rows users_;
  Rows items_;
  std::vector<Like> likes_;
};

}  // namespace parlearn::bench
