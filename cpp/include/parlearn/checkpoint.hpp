#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace parlearn {

/// How a fit that was asked to resume begins.
enum class Resumption : std::uint8_t {
  kAfresh,     ///< There is no file yet.
  kContinued,  ///< From the pass that the file was written after.
  kWarmStart   ///< From the file's model, since its solver state is of another release.
};

/// Where a recommender's fit keeps its work, so that another call can go on after a kill. The file is replaced
/// atomically, and parlearn::load opens it as a model.
///
/// The fit throws std::invalid_argument, before it trains, rather than replace a file that is no checkpoint, or an
/// unfinished one without `resume`; and rather than resume one of other data or options.
struct CheckpointOptions {
  std::filesystem::path path{};  ///< Empty for no checkpoints.
  /// Seconds between checkpoints; 0 for every pass. Left unset, a minute, or 30 times as long as the last write took.
  std::optional<double> interval{};
  bool resume = false;
  /// On resuming, take random_state from the file. Otherwise another seed is refused, as any other option is.
  bool adopt_seed = false;
  /// Called once under `resume`, before the first pass, with a sentence for the user.
  std::function<void(Resumption, const std::string&)> on_resume{};
};

}  // namespace parlearn
