// docs/model-files.md lists these parts.
#include "container/codec.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "container/events_codec.hpp"
#include "container/settings_codec.hpp"
#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<const char*, kBlendTables> kTableNames{"item_neighbors", "ease", "next", "previous"};
constexpr double kLargestWeight = 1e9;  // products of a few stay finite

// Calls visit(number) for each number of the report, in the order of the file.
template <class Scores, class Visit>
void for_each_score(Scores& scores, const Visit& visit) {
  for (auto* number : {&scores.blend.new_items, &scores.blend.with_repeats, &scores.blend.standard_error})
    visit(*number);
  for (int signal = 0; signal < kSignals; ++signal) {
    for (auto* number :
         {&scores.alone[signal].new_items, &scores.alone[signal].with_repeats, &scores.importances[signal]}) {
      visit(*number);
    }
  }
}

Matrix read_bounded(const ContainerReader& file, const std::string& name, std::int64_t rows, std::int64_t cols,
                    double largest = kLargestWeight) {
  Matrix matrix = file.matrix(name, rows, cols);
  check_sizes<float>(file, name, {matrix.row(0), rows * matrix.stride()}, largest);
  return matrix;
}

ItemCounts read_item_counts(const ContainerReader& file, const std::string& prefix, const RecommenderState& model) {
  ItemCounts counts;
  const auto kind = file.scalar<std::uint8_t>(prefix + "time_kind");
  counts.axis = {static_cast<TimeKind>(kind), file.scalar<double>(prefix + "now"),
                 file.scalar<double>(prefix + "span")};
  const TimeKind of_events = model.timeline ? model.timeline->kind : TimeKind::kNone;
  if (kind > static_cast<std::uint8_t>(TimeKind::kDates) || (model.events && counts.axis.kind != of_events) ||
      !std::isfinite(counts.axis.now) || !(counts.axis.span >= 0)) {
    file.refuse("the times of its trends are out of range");
  }
  counts.sums = read_bounded(file, prefix + "sums", model.items.ids.size(), ItemCounts::kColumns, 1e15);
  if (std::any_of(counts.sums.row(0), counts.sums.row(counts.sums.rows()), [](float sum) { return sum < 0; })) {
    file.refuse(prefix + "sums holds a value below 0");
  }
  return counts;
}

SequenceModel read_sequence_model(const ContainerReader& file, const std::string& prefix, std::int64_t n_items,
                                  std::int64_t n_factors) {
  SequenceModel model{read_bounded(file, prefix + "inputs", n_items, n_factors),
                      read_bounded(file, prefix + "outputs", n_items, n_factors),
                      file.buffer<float>(prefix + "biases", n_items),
                      read_bounded(file, prefix + "gates", kSequenceDecays.size(), n_factors)};
  check_sizes<float>(file, prefix + "biases", model.biases, kLargestWeight);
  return model;
}

RankerNetwork read_ranker_network(const ContainerReader& file, const std::string& prefix) {
  const auto n_features = file.scalar<std::int64_t>(prefix + "n_features");
  const auto n_members = file.scalar<std::int64_t>(prefix + "n_members");
  if (n_features < 1 || n_features > kFeatures || n_members < 1 || n_members > 1024) {
    file.refuse("its ranker has a shape that this release does not know");
  }
  return {read_bounded(file, prefix + "layers", n_features + 2, n_members * kUnitsPerMember)};
}

void add_content(ContainerWriter& file, const std::string& prefix, const ContentSignal& content) {
  file.add_scalar<std::int64_t>(prefix + "n_items", content.features->rows);
  file.add_scalar<std::int64_t>(prefix + "n_features", content.features->cols);
  add_csr(file, prefix + "features", *content.features);
  file.add_matrix(prefix + "centre", content.centre);
  file.add_vector(prefix + "mix", std::vector<float>(content.mix.begin(), content.mix.end()));
  file.add_vector(prefix + "items", std::vector<std::int32_t>(content.items));
  file.add_matrix(prefix + "vectors", content.vectors);
  file.add_buffer(prefix + "biases", content.biases);
}

std::shared_ptr<const ContentSignal> read_content(const ContainerReader& file, const std::string& prefix,
                                                  std::int64_t most_items, std::int64_t n_factors) {
  if (!file.has(prefix + "n_items")) return nullptr;
  const auto n_items = file.scalar<std::int64_t>(prefix + "n_items");
  const auto n_features = file.scalar<std::int64_t>(prefix + "n_features");
  if (n_items < 1 || n_items > most_items || n_features < 1 || n_features > std::numeric_limits<std::int32_t>::max()) {
    file.refuse(prefix + "features has a shape that is out of range");
  }
  auto content = std::make_shared<ContentSignal>();
  content->features = std::make_shared<Csr>(
      read_csr(file, prefix + "features", static_cast<std::int32_t>(n_items), static_cast<std::int32_t>(n_features)));
  if (n_features > content->features->size()) file.refuse(prefix + "features has columns that no item uses");
  check_sizes<float>(file, prefix + "features", content->features->values, 2);
  content->centre = read_bounded(file, prefix + "centre", 1, n_factors);
  const Buffer<float> mix = file.buffer<float>(prefix + "mix", kContentTerms);
  check_sizes<float>(file, prefix + "mix", mix, kLargestWeight);
  std::copy(mix.begin(), mix.end(), content->mix.begin());
  const Buffer<std::int32_t> items = file.buffer<std::int32_t>(prefix + "items");
  for (const std::int32_t item : items) {
    if (item <= (content->items.empty() ? -1 : content->items.back()) || item >= n_items) {
      file.refuse(prefix + "items is out of range or out of order");
    }
    content->items.push_back(item);
  }
  content->vectors = read_bounded(file, prefix + "vectors", items.size(), n_factors);
  content->biases = file.buffer<float>(prefix + "biases", items.size());
  check_sizes<float>(file, prefix + "biases", content->biases, kLargestWeight);
  return content;
}

}  // namespace

void BlendScorer::write(const RecommenderState& model, ContainerWriter& file, const WriteOptions& options) const {
  const std::string& prefix = options.prefix;
  const Signals& signals = blend_.signals;
  add_options(file, prefix, blend_.settings);
  blend_.factors->write(model, file, {prefix + "factors.", options.events, options.user_ranks});
  file.add_scalar<std::int64_t>(prefix + "signals.used", static_cast<std::int64_t>(signals.used.to_ulong()));
  file.add_scalar<std::int64_t>(prefix + "signals.measured", static_cast<std::int64_t>(blend_.measured.to_ulong()));
  file.add_scalar(prefix + "signals.n_fitted", blend_.n_fitted);
  std::vector<double> scores;
  for_each_score(blend_.scores, [&](double number) { scores.push_back(number); });
  file.add_vector(prefix + "signals.scores", std::move(scores));

  file.add_scalar(prefix + "counts.time_kind", static_cast<std::uint8_t>(signals.counts.axis.kind));
  file.add_scalar(prefix + "counts.now", signals.counts.axis.now);
  file.add_scalar(prefix + "counts.span", signals.counts.axis.span);
  file.add_matrix(prefix + "counts.sums", signals.counts.sums);
  for (int table = 0; table < kBlendTables; ++table) {
    if (!signals.tables[table]) continue;
    file.add_scalar<std::int64_t>(prefix + kTableNames[table] + ".size", signals.tables[table]->rows);
    add_csr(file, prefix + kTableNames[table], *signals.tables[table]);
  }
  if (!signals.sequence.empty()) {
    file.add_matrix(prefix + "sequence.inputs", signals.sequence.inputs);
    file.add_matrix(prefix + "sequence.outputs", signals.sequence.outputs);
    file.add_buffer(prefix + "sequence.biases", signals.sequence.biases);
    file.add_matrix(prefix + "sequence.gates", signals.sequence.gates);
  }
  file.add_scalar(prefix + "ranker.n_features", blend_.ranker->n_features());
  file.add_scalar(prefix + "ranker.n_members", blend_.ranker->layers.cols() / kUnitsPerMember);
  file.add_matrix(prefix + "ranker.layers", blend_.ranker->layers);
  if (blend_.content) add_content(file, prefix + "content.", *blend_.content);
}

std::shared_ptr<Scorer> BlendScorer::read(const ContainerReader& file, const std::string& prefix,
                                          const RecommenderState& model) {
  const std::int64_t n_items = model.items.ids.size();
  BlendModel blend;
  blend.settings = read_settled<AutoRecommenderOptions>(file, prefix);
  blend.factors = kRoBiRankKind.read(file, prefix + "factors.", model);
  for (const MatrixView<const float> side : {blend.factors->factors().users, blend.factors->factors().items}) {
    if (side.cols() != blend.settings.n_factors) file.refuse("its factors have the wrong shape");
    check_sizes<float>(file, "a table of factors", {side.data(), side.rows() * side.stride()}, kLargestWeight);
  }
  Signals& signals = blend.signals;
  signals.used = static_cast<std::uint64_t>(file.scalar<std::int64_t>(prefix + "signals.used"));
  blend.measured = static_cast<std::uint64_t>(file.scalar<std::int64_t>(prefix + "signals.measured"));
  blend.n_fitted = std::max<std::int64_t>(0, file.scalar<std::int64_t>(prefix + "signals.n_fitted"));
  const Buffer<double> scores = file.buffer<double>(prefix + "signals.scores", 3 * (kSignals + 1));
  const double* next = scores.data();
  for_each_score(blend.scores, [&](double& number) { number = *next++; });

  signals.counts = read_item_counts(file, prefix + "counts.", model);
  for (int table = 0; table < kBlendTables; ++table) {
    if (!signals.used[kSignalOfTable[table]]) continue;
    const std::string name = prefix + kTableNames[table];
    const auto size = file.scalar<std::int64_t>(name + ".size");
    if (size < 0 || size > n_items) file.refuse(name + " has more items than the model");
    const auto rows = static_cast<std::int32_t>(size);
    signals.tables[table] = std::make_shared<Csr>(read_csr(file, name, rows, rows));
  }
  if (signals.used[kSequenceSignal]) {
    signals.sequence = read_sequence_model(file, prefix + "sequence.", n_items, blend.settings.n_factors);
  }
  blend.ranker = std::make_shared<RankerNetwork>(read_ranker_network(file, prefix + "ranker."));
  blend.content = read_content(file, prefix + "content.", n_items, blend.settings.n_factors);
  return std::make_shared<BlendScorer>(std::move(blend));
}

}  // namespace parlearn::detail
