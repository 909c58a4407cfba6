#pragma once
// The blend's base models, which are fitted before the ranker: item-item tables, factors and counts.
#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>

#include "parlearn/robirank.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/blend/history.hpp"
#include "recommenders/blend/item_statistics.hpp"
#include "recommenders/blend/sequence_model.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/item_tables/item_neighbors.hpp"

namespace parlearn::detail {

enum Signal : std::uint8_t {
  kFactorSignal,
  kItemNeighborSignal,
  kUserNeighborSignal,
  kEaseSignal,
  kTransitionSignal,
  kSequenceSignal,
  kTrendSignal,
  kPopularitySignal,
  kRepeatSignal,
  kSignals
};

inline constexpr std::array<const char*, kSignals> kSignalNames{"factors",  "item_neighbors", "user_neighbors",
                                                                "ease",     "transitions",    "sequence",
                                                                "trending", "popularity",     "repeats"};

/// The signals that may be left out. The others are the factors, and counts that cost almost nothing.
inline constexpr std::array<Signal, 5> kOptionalSignals{kItemNeighborSignal, kUserNeighborSignal, kEaseSignal,
                                                        kTransitionSignal, kSequenceSignal};

using SignalSet = std::bitset<kSignals>;

/// Those that data like this can give.
SignalSet possible_signals(const Csr& events, const TimeAxis& axis, Run& run);

enum BlendTable : std::uint8_t { kNeighborTable, kEaseTable, kNextTable, kPreviousTable, kBlendTables };

inline constexpr std::array<Signal, kBlendTables> kSignalOfTable{kItemNeighborSignal, kEaseSignal, kTransitionSignal,
                                                                 kTransitionSignal};

/// Items by items. A table is null if its signal is not used, and may lack the items that came after the fit.
using BlendTables = std::array<std::shared_ptr<const Csr>, kBlendTables>;

/// G = D_i^-0.7 X' D_u^-0.5 X D_i^-0.3, with 100 entries in a row.
inline constexpr NeighborSettings kBlendNeighbors{100, 0.7, 0.5, 0.3};

struct Signals {
  SignalSet used;
  ItemCounts counts;
  BlendTables tables;
  SequenceModel sequence;
};

/// The training data in two forms: the merged events, and the occurrences in order.
struct SignalData {
  const Csr& events;
  const Timeline& log;  ///< age_weighted_likes needs only its times, so it may be empty there.
  TimeAxis axis;
};

/// An occurrence's weight in the tables, and in a user's profile.
float age_weight(const TimeAxis& axis, double age);

/// The liked pairs, each with the age_weight of its latest like.
Csr age_weighted_likes(const SignalData& data, Run& run);

/// Fits the signals on one set of events after another. Each must hold all that the one before it did, since the
/// factors are warm-started from the previous fit.
class SignalFitter {
 public:
  /// `split` sets the numbers of passes: kRandom gives more to the factors, and kLast more to the sequence model.
  /// on_step gets the loss of each pass, and 0 for each table.
  SignalFitter(std::int64_t n_factors, Split split, std::uint64_t seed, std::function<void(double)> on_step, Run& run)
      : n_factors_(n_factors), split_(split), seed_(seed), on_step_(std::move(on_step)), run_(run) {}

  void fit(const SignalData& data, SignalSet used);
  /// How many steps that fit will report.
  [[nodiscard]] int n_steps(const SignalData& data, SignalSet used) const;
  /// The next fit is warm-started from these. A row of zeros was never trained.
  void resume(Factors&& earlier, SequenceModel&& sequence);
  /// Leaves the signals as a fit with only these would have.
  void keep_only(SignalSet used);
  /// The next fit starts afresh, and may so be on any events.
  void reset();

  Signals signals;
  Factors factors;
  RoBiRankOptions factor_settings;

 private:
  [[nodiscard]] double factor_passes(const Csr& events) const;
  [[nodiscard]] double sequence_passes(const Timeline& log) const;
  [[nodiscard]] int factor_steps(const Csr& events) const;
  void fit_factors(const Csr& events);
  void fit_sequence(const Timeline& log);

  std::int64_t n_factors_;
  Split split_;
  std::uint64_t seed_;
  std::function<void(double)> on_step_;
  Run& run_;
  WarmRows trained_;
};

}  // namespace parlearn::detail
