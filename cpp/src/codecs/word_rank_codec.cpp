#include "codecs/word_rank_codec.hpp"

#include <utility>

#include "container/settings_codec.hpp"

namespace parlearn::detail {
namespace {

void check_word_counts(const ContainerReader& file, const WordRankState& state) {
  std::int64_t tokens_left = state.n_tokens;
  std::int64_t previous = state.n_tokens;
  for (const std::int64_t count : state.counts) {
    if (count < 1 || count > std::min(previous, tokens_left)) {
      file.refuse("words.counts do not fall, or do not fit n_tokens");
    }
    tokens_left -= count;
    previous = count;
  }
}

}  // namespace

ContainerWriter Codec<WordRank>::encode(const WordRank& model, const TextMap& annotations) {
  const WordRankState& state = WordRankAccess::state(model);
  ContainerWriter file = start_file(state.settings, annotations);
  file.add_ids("words.ids", state.words);
  file.add_vector("words.counts", state.counts);
  file.add_matrix("words.vectors", state.vectors);
  file.add_scalar("n_tokens", state.n_tokens);
  file.add_scalar("n_pairs_found", state.n_pairs_found);
  file.add_scalar("n_pairs_kept", state.n_pairs_kept);
  add_history(file, state.history);
  return file;
}

WordRank Codec<WordRank>::decode(const ContainerReader& file) {
  WordRankState state;
  state.settings = read_options<WordRankOptions>(file);
  state.words = file.ids("words.ids");
  if (!state.words.is_text() || state.words.size() == 0) file.refuse("words.ids holds no words");
  const Buffer<std::int64_t> counts = file.buffer<std::int64_t>("words.counts", state.words.size());
  state.counts.assign(counts.begin(), counts.end());
  state.n_tokens = file.scalar<std::int64_t>("n_tokens");
  check_word_counts(file, state);
  state.n_pairs_found = file.scalar<std::int64_t>("n_pairs_found");
  state.n_pairs_kept = file.scalar<std::int64_t>("n_pairs_kept");
  if (state.n_pairs_kept < 0 || state.n_pairs_kept > state.n_pairs_found) file.refuse("n_pairs_kept is out of range");
  state.vectors = file.matrix("words.vectors", state.words.size(), state.settings.n_factors);
  check_sizes<float>(file, "words.vectors", {state.vectors.row(0), state.vectors.rows() * state.vectors.stride()});
  state.history = read_history(file);
  return WordRankAccess::publish(std::move(state));
}

}  // namespace parlearn::detail
