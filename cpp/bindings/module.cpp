#include "bindings.hpp"
#include "core/run.hpp"
#include "parlearn/config.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace parlearn;
  module.doc() = "The compiled part of parlearn. Private: use the estimators.";
  enable_fork_safety();

  module.def("version", &version);
  module.def("instruction_set", &instruction_set);
  module.def("available_instruction_sets", &available_instruction_sets);
  module.def("default_thread_count", &default_thread_count);
  module.def("seconds_in_teams", [] { return detail::seconds_in_teams(); });

  // A class comes before the functions that take it, so that their signatures, and the stubs, have its Python name.
  bindings::bind_errors(module);
  bindings::bind_group(module);
  bindings::bind_ids(module);
  bindings::bind_text_columns(module);
  bindings::bind_events(module);
  bindings::bind_features(module);
  bindings::bind_scores(module);
  bindings::bind_catalog(module);
  bindings::bind_recommender(module);
  bindings::bind_recommender_fits(module);
  bindings::bind_evaluation(module);
  bindings::bind_shards(module);
  bindings::bind_rankers(module);
  bindings::bind_model_file(module);
  bindings::bind_kmeans(module);
  bindings::bind_neighbors(module);
  bindings::bind_lanczos(module);
  bindings::bind_spectral(module);
  bindings::bind_pca(module);
  bindings::bind_nmf(module);
  bindings::bind_lda(module);
  bindings::bind_least_squares(module);
  bindings::bind_lasso(module);
  bindings::bind_logistic(module);
  bindings::bind_svm(module);
  bindings::bind_word_rank(module);
}
