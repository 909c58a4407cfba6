#include <optional>
#include <utility>
#include <vector>

#include "codecs/word2vec_file.hpp"
#include "codecs/word_rank_codec.hpp"
#include "corpus.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace word_rank {

using Pairs = std::vector<std::pair<std::int32_t, double>>;

// A read-only view that keeps its model alive.
template <class T>
py::array_t<T> view_into(const py::object& model, const T* data, py::array::ShapeContainer shape,
                         py::array::StridesContainer strides) {
  py::array_t<T> view(std::move(shape), std::move(strides), data, model);
  view.attr("setflags")(false);
  return view;
}

py::array_t<float> vectors(const py::object& model) {
  const MatrixView<const float> rows = model.cast<const WordRank&>().vectors();
  constexpr std::int64_t kBytes = sizeof(float);
  return view_into(model, rows.data(), {rows.rows(), rows.cols()}, {kBytes * rows.stride(), kBytes});
}

py::array_t<std::int64_t> counts(const py::object& model) {
  const Span<const std::int64_t> values = model.cast<const WordRank&>().counts();
  return view_into(model, values.data(), {values.size()}, {sizeof(std::int64_t)});
}

Pairs to_pairs(const std::vector<SimilarWord>& list) {
  Pairs pairs;
  pairs.reserve(list.size());
  for (const SimilarWord& entry : list) pairs.emplace_back(entry.word, entry.cosine);
  return pairs;
}

Pairs most_similar(const WordRank& model, const std::vector<std::int32_t>& positive,
                   const std::vector<std::int32_t>& negative, std::int64_t n, std::optional<std::int64_t> max_words,
                   int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_pairs(without_gil([&] { return model.most_similar(positive, negative, {n, max_words}, context); }));
}

std::vector<Pairs> analogies(const WordRank& model, const std::vector<Analogy>& questions, std::int64_t n,
                             std::optional<std::int64_t> max_words, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  std::vector<Pairs> lists;
  for (const auto& list : without_gil([&] { return model.analogies(questions, {n, max_words}, context); })) {
    lists.push_back(to_pairs(list));
  }
  return lists;
}

void write_word2vec(const WordRank& model, bool binary, const py::object& write, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  const detail::ByteSink sink = [&](std::string_view bytes) {
    const py::gil_scoped_acquire held;
    write(py::bytes(bytes));
  };
  without_gil([&] { detail::write_word2vec(model, {binary}, sink, context); });
}

WordRank fit_part(const py::object& pieces, const WordRankOptions& options, int n_jobs, const py::object& on_progress,
                  const std::optional<Group>& group) {
  const RunContext context = make_context(n_jobs, on_progress);
  const Corpus part = corpus_from(pieces);
  detail::Transport* transport = transport_of(group);
  return without_gil([&] { return detail::fit_word_rank_part(transport, part, options, context); });
}

}  // namespace word_rank
}  // namespace

void bind_word_rank(py::module_& module) {
  bind_options<WordRankOptions>(module, "WordRankOptions");
  bind_model<WordRank>(module, "WordRank")
      .def_property_readonly("words", &WordRank::words)
      .def_property_readonly("counts", &word_rank::counts)
      .def_property_readonly("n_tokens", &WordRank::n_tokens)
      .def_property_readonly("n_pairs_found", &WordRank::n_pairs_found)
      .def_property_readonly("n_pairs_kept", &WordRank::n_pairs_kept)
      .def_property_readonly("vectors", &word_rank::vectors)
      .def_property_readonly("history", [](const WordRank& model) { return to_list(model.history()); })
      .def("similarity", &WordRank::similarity)
      .def("most_similar", &word_rank::most_similar)
      .def("analogies", &word_rank::analogies)
      .def("check_word2vec_words", &detail::check_word2vec_words)
      .def("write_word2vec", &word_rank::write_word2vec);
  module.def("fit_word_rank", &word_rank::fit_part);
}

}  // namespace parlearn::bindings
