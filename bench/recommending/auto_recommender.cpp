// Times whole default fits of AutoRecommender on a generated log with times, and then its lists.
#include "parlearn/auto_recommender.hpp"

#include <fstream>
#include <numeric>
#include <optional>
#include <random>
#include <string>

#include "common/harness.hpp"
#include "parlearn/event_log.hpp"

namespace parlearn::bench {
namespace {

// Of this program alone; getrusage would count the process that started it too. It is 0 outside Linux.
double peak_gigabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes * 1024 / 1e9;
}

// Users stay within a neighbourhood of the catalogue, come back to items, and often step to the next one.
// The last user has `longest` more events.
struct ShopLog {
  ShopLog(std::int64_t n_events, std::int32_t n_users, std::int32_t n_items, std::int64_t longest) {
    std::mt19937_64 bits(n_events);
    const auto uniform = [&] { return static_cast<double>(bits() >> 11U) * 0x1p-53; };
    const auto skewed = [&](double bound) { return static_cast<std::int32_t>(bound * std::pow(uniform(), 3)); };
    for (std::int32_t user = 0; user < n_users; ++user) {
      const double mean_length = static_cast<double>(n_events) / n_users;
      const auto length =
          static_cast<std::int64_t>(1 + (uniform() * ((2 * mean_length) - 1))) + (user + 1 == n_users ? longest : 0);
      const std::int32_t home = skewed(n_items);
      double time = uniform();
      const double gap = 2 * (1 - time) / static_cast<double>(length + 1);
      for (std::int64_t step = 0; step < length; ++step) {
        const double kind = step == 0 ? 0 : uniform();
        std::int32_t item = kind < 0.5 ? home + skewed(500) : skewed(n_items);
        if (kind > 0.7) item = kind > 0.8 ? items.back() + 1 : *(items.end() - 1 - skewed(static_cast<double>(step)));
        users.push_back(user);
        items.push_back(item % n_items);
        times.push_back(time = std::min(1.0, time + (gap * uniform())));
      }
    }
  }

  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<double> times;
};

template <class Work>
double microseconds_each(std::int64_t count, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(count);
}

void time_auto_recommender(const Flags& flags) {
  const ShopLog shop(flags.number("--events"), flags.number<std::int32_t>("--users"),
                     flags.number<std::int32_t>("--items"), flags.number("--longest"));
  const EventLog log({{shop.users, shop.items, {}}, {TimeKind::kNumbers, {}, shop.times}}, {}, flags.context());
  AutoRecommenderOptions options;
  options.n_factors = flags.number("--factors");
  std::optional<Recommender> model;
  const double seconds = flags.median_seconds([&] {
    model.reset();
    model = fit_auto_recommender(log.interactions(), options, flags.context());
  });

  std::vector<std::int32_t> users(std::min<std::int64_t>(2000, model->user_ids().size()));
  std::iota(users.begin(), users.end(), 0);
  const auto list = [&](Span<const std::int32_t> some) { (void)model->recommend(some, {}, flags.context()); };
  list({users.data(), 1});
  const auto count = static_cast<std::int64_t>(users.size());
  const double together = microseconds_each(count, [&] { list(users); });
  const double alone = microseconds_each(count, [&] {
    for (const std::int32_t& user : users) list({&user, 1});
  });
  std::cout << "median " << seconds << " s, peak " << peak_gigabytes() << " GB, " << alone << " us a list alone, "
            << together << " in a batch\n";
  const BlendReport report = blend_report(*model);
  for (const SignalReport& signal : report.signals) {
    std::cout << signal.name << ": NDCG@10 " << signal.ndcg << ", part " << signal.part << '\n';
  }
  std::cout << "blend: NDCG@10 " << report.ndcg << '\n';
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run_on(
      "a generated log", argc, argv,
      {{"--events", "1000000"}, {"--users", "40000"}, {"--items", "40000"}, {"--longest", "0"}, {"--factors", "64"}},
      parlearn::bench::time_auto_recommender);
}
