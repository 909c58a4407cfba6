#pragma once
// What the benchmark executables share: flags, the generated problem and the clock.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "parlearn/config.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::bench {

using FlagValues = std::map<std::string, std::string>;

inline Events slice(const Ratings& ratings, std::int64_t begin, std::int64_t size) {
  return {{ratings.users.data() + begin, size},
          {ratings.items.data() + begin, size},
          {ratings.values.data() + begin, size}};
}

inline double squared_error(const Recommender& model, const Events& test) {
  const std::vector<double> predictions = model.predict(test.users, test.items);
  double squares = 0;
  for (std::int64_t event = 0; event < test.values.size(); ++event) {
    squares += std::pow(predictions[event] - test.values[event], 2);
  }
  return squares;
}

/// Flags written as `--name value`.
class Flags {
 public:
  explicit Flags(FlagValues values) : values_(std::move(values)) {}

  [[nodiscard]] const std::string& text(const std::string& name) const { return values_.at(name); }

  template <class Number = std::int64_t>
  [[nodiscard]] Number number(const std::string& name) const {
    std::istringstream stream(text(name));
    Number value{};
    if (!(stream >> value) || !stream.eof()) throw std::invalid_argument(name + " cannot be " + text(name));
    return value;
  }

  /// A copy for each of a flag's values, which commas separate.
  [[nodiscard]] std::vector<Flags> each(const std::string& name) const {
    std::vector<Flags> copies;
    std::istringstream list(text(name) + ',');
    for (std::string value; std::getline(list, value, ',');) copies.emplace_back(values_).values_[name] = value;
    return copies;
  }

  [[nodiscard]] RunContext context() const {
    RunContext context;
    context.n_jobs = number<int>("--threads");
    return context;
  }

  /// From --factors, --regularization and --max-iter, of which the last two may be "auto".
  template <class Options>
  [[nodiscard]] Options fit_options() const {
    Options options;
    options.n_factors = number("--factors");
    if (text("--regularization") != "auto") options.regularization = number<double>("--regularization");
    if (text("--max-iter") != "auto") options.max_iter = number<int>("--max-iter");
    return options;
  }

  [[nodiscard]] Ratings ratings() const {
    return make_ratings(number("--users"), number("--items"), number("--ratings"), 0, context());
  }

  /// Prints the time of each of --rounds calls, and returns the median.
  template <class Work>
  [[nodiscard]] double median_seconds(const Work& work) const {
    if (number("--rounds") < 1) throw std::invalid_argument("--rounds must be at least 1");
    std::vector<double> times(number("--rounds"));
    for (double& seconds : times) {
      const auto start = std::chrono::steady_clock::now();
      work();
      seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      std::cout << seconds << " s\n" << std::flush;
    }
    std::sort(times.begin(), times.end());
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  }

 private:
  FlagValues values_;
};

/// A whole main(). `values` holds the defaults of the benchmark's own flags, and `data` says what it runs on.
inline int run_on(const char* data, int argc, char** argv, FlagValues values, void (*benchmark)(const Flags&)) {
  values.insert({{"--threads", "0"}, {"--rounds", "3"}});
  std::string usage = "Flags, with their defaults:\n";
  for (const auto& [name, value] : values) usage.append("  ").append(name).append(" ").append(value).append("\n");
  for (int index = 1; index < argc; index += 2) {
    if (values.count(argv[index]) == 0 || index + 1 == argc) {
      std::cerr << usage;
      return std::string(argv[index]) == "--help" ? 0 : 2;
    }
    values[argv[index]] = argv[index + 1];
  }
  try {
    std::cout << "parlearn " << version() << ", " << instruction_set() << ", " << data << '\n';
    benchmark(Flags(std::move(values)));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
  return 0;
}

/// The same on generated ratings, by default of the 10M problem's shape.
inline int run(int argc, char** argv, FlagValues values, void (*benchmark)(const Flags&)) {
  values.insert({{"--users", "70000"}, {"--items", "10700"}, {"--ratings", "10000000"}});
  return run_on("generated ratings", argc, argv, std::move(values), benchmark);
}

}  // namespace parlearn::bench
