#pragma once
// What an application would do with each kind of model that it has loaded.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "parlearn/parlearn.hpp"
#include "targets.hpp"

namespace parlearn::fuzz {

/// Made-up rows, dense and sparse, and room for a result.
class Queries {
 public:
  static constexpr std::int64_t kRows = 3;

  explicit Queries(std::int64_t cols) : cols_(cols) {
    if (cols > 10'000) throw MemoryLimitError("too many features to try");
    for (std::int64_t at = 0; at < kRows * cols; ++at) {
      values_.push_back(static_cast<double>(at * 7 % 5) / 4);
      indices_.push_back(at % cols);
    }
    for (std::int64_t row = 0; row <= kRows; ++row) offsets_.push_back(row * cols);
  }

  [[nodiscard]] FeatureMatrix dense() const { return MatrixView(values_.data(), kRows, cols_); }
  [[nodiscard]] FeatureMatrix sparse() const { return SparseView{kRows, cols_, offsets_, indices_, values_}; }
  [[nodiscard]] MatrixView<double> room(std::int64_t cols, std::int64_t rows = kRows) {
    room_ = std::vector<double>(rows * cols);
    return {room_.data(), rows, cols};
  }

 private:
  std::int64_t cols_;
  std::vector<double> values_;
  std::vector<std::int64_t> indices_;
  std::vector<std::int64_t> offsets_;
  std::vector<double> room_;
};

template <class Model>
void use_lists(const Model& model, bool exclude_seen, std::int32_t stranger = kUnknown) {
  const std::vector<std::int32_t> users{stranger, 0, model.user_ids().size() - 1};
  const std::vector<std::int32_t> items{0, model.item_ids().size() - 1, stranger};
  check_invariant(model.predict(users, items, brief_run()).size() == users.size(), "a prediction for each pair");
  RecommendOptions options;
  options.exclude_seen = exclude_seen;
  for (const std::int32_t item : model.recommend(users, options, brief_run()).items) {
    check_invariant(item >= 0 && item < model.item_ids().size(), "lists hold the model's items");
  }
}

inline void use(const Recommender& model) {
  use_lists(model, model.has_events());
  const std::vector<std::int32_t> some{0, model.item_ids().size() - 1};
  check_invariant(model.recommend_for(some, {}, {}, brief_run()).cold.size() == 1, "one list for a new user");
  if (model.kind() != RecommenderKind::kPopularity) {
    check_invariant(model.similar_items(0, 3, brief_run()).items.size() <= 3, "no more similar items than asked for");
  }
  if (!model.has_events()) return;
  const std::vector<std::int32_t> first{0};
  const Interactions event{{first, first, {}}, model.user_ids(), model.item_ids()};
  check_invariant(evaluate(model, event, {}, brief_run()).n_events == 1, "every test event is counted");
  check_invariant(partial_fit(model, event, {}, brief_run()).n_events() >= model.n_events(),
                  "an update keeps the events");
}

inline void use(const BilinearRanker& model) {
  use_lists(model, false, 0);  // a side with features refuses kUnknown
  (void)model.coefficients(brief_run());
  use_lists(model, true, 0);
}

inline void use(const LinearRanker& model) {
  const Queries queries(model.coefficients().size());
  check_invariant(model.predict(queries.dense(), brief_run()).size() == Queries::kRows, "a score for each row");
}

inline void use(const CenterModel& model) {
  Queries queries(model.n_features());
  const std::int64_t n_clusters = model.cluster_centers().rows();
  for (const FeatureMatrix& rows : {queries.dense(), queries.sparse()}) {
    for (const std::int32_t label : model.predict(rows, brief_run())) {
      check_invariant(label >= 0 && label < n_clusters, "labels name clusters");
    }
    model.transform(rows, queries.room(n_clusters), brief_run());
    (void)model.score(rows, {}, brief_run());
  }
}

inline void use(const MiniBatchKMeans& model) {
  use(static_cast<const CenterModel&>(model));
  (void)model.partial_fit(Queries(model.n_features()).dense(), {}, brief_run());
}

template <class Model>
void use_components(const Model& model) {
  Queries queries(model.n_features());
  for (const FeatureMatrix& rows : {queries.dense(), queries.sparse()}) {
    model.transform(rows, queries.room(model.n_components()), brief_run());
  }
  model.inverse_transform(Queries(model.n_components()).dense(), queries.room(model.n_features()), brief_run());
}

inline void use(const TruncatedSVD& model) { use_components(model); }
inline void use(const NMF& model) { use_components(model); }

inline void use(const LatentDirichletAllocation& model) {
  Queries queries(model.n_features());
  model.transform(queries.dense(), queries.room(model.n_components()), brief_run());
  (void)model.score(queries.sparse(), brief_run());
  check_invariant(model.top_words(0, 1).size() == 1, "a topic has a top word");
  (void)partial_fit(model, queries.sparse(), brief_run());
}

inline void use(const PCA& model) {
  use_components(model);
  Queries queries(model.n_features());
  model.covariance(queries.room(model.n_features(), model.n_features()), brief_run());
  model.precision(queries.room(model.n_features(), model.n_features()), brief_run());
  (void)model.score(queries.dense(), brief_run());
}

inline void use(const LinearModel& model) {
  const Queries queries(model.n_features());
  for (const FeatureMatrix& rows : {queries.dense(), queries.sparse()}) {
    const auto scores = static_cast<std::int64_t>(model.decision_function(rows, brief_run()).size());
    check_invariant(scores == Queries::kRows * model.n_outputs(), "a score for each row and output");
  }
}

template <class Options>
void use(const LinearClassifier<Options>& model) {
  use(static_cast<const LinearModel&>(model));
  for (const std::int64_t label : model.predict(Queries(model.n_features()).dense(), brief_run())) {
    check_invariant(std::count(model.classes().begin(), model.classes().end(), label) == 1, "labels are classes");
  }
}

inline void use(const LogisticRegression& model) {
  use<LogisticRegressionOptions>(model);
  (void)model.predict_proba(Queries(model.n_features()).dense(), brief_run());
}

inline void use(const LogisticRegressionCV& model) {
  use<LogisticRegressionCVOptions>(model);
  (void)model.predict_proba(Queries(model.n_features()).dense(), brief_run());
  check_invariant(!model.search().scores.empty(), "a search has scores");
}

inline void use(const SVC& model) {
  const Queries queries(model.n_features());
  if (model.settings().kernel == "linear") (void)model.coef(brief_run());
  if (model.settings().probability) (void)model.predict_proba(queries.dense(), brief_run());
  for (const std::int64_t label : model.predict(queries.dense(), brief_run())) {
    check_invariant(std::count(model.classes().begin(), model.classes().end(), label) == 1, "labels are classes");
  }
  if (model.settings().kernel != "precomputed") (void)model.decision_function(queries.sparse(), brief_run());
}

inline void use(const SVR& model) {
  const Queries queries(model.n_features());
  check_invariant(model.predict(queries.dense(), brief_run()).size() == Queries::kRows, "a prediction for each row");
}

inline void use(const NearestNeighbors& model) {
  const Queries queries(model.n_features());
  for (const FeatureMatrix& rows : {queries.dense(), queries.sparse()}) {
    for (const std::int64_t index : model.kneighbors(rows, 0, brief_run()).indices) {
      check_invariant(index >= 0 && index < model.n_samples(), "neighbours are points");
    }
    (void)model.radius_neighbors(rows, 2, brief_run());
  }
  (void)model.kneighbors_of_points(1, brief_run());
}

inline void use(const KNeighborsTransformer& model) {
  (void)model.transform(Queries(model.n_features()).dense(), brief_run());
}

inline void use(const KNeighborsClassifier& model) {
  const Queries queries(model.n_features());
  (void)model.predict(queries.dense(), brief_run());
  (void)model.predict_proba(queries.sparse(), brief_run());
}

inline void use(const KNeighborsRegressor& model) {
  (void)model.predict(Queries(model.n_features()).dense(), brief_run());
}

inline void use(const SpectralEmbedding& model) {
  (void)model.transform(Queries(model.n_features()).dense(), brief_run());
}

inline void use(const SpectralClustering& model) {
  (void)model.predict(Queries(model.n_features()).dense(), brief_run());
}

inline void use(const WordRank& model) {
  const std::int32_t last = model.words().size() - 1;
  (void)model.similarity(0, last);
  for (const SimilarWord& found : model.most_similar({0}, {last}, {}, brief_run())) {
    check_invariant(found.word > 0 && found.word < last, "similar words are other words");
  }
  (void)model.analogies({{0, last / 2, last}}, {}, brief_run());
}

}  // namespace parlearn::fuzz
