#pragma once
// Training on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
//
// A function that takes a communicator is collective: all its ranks call it, with the same options. It works on a
// duplicate of the communicator, and MPI must be running. What one rank throws is thrown on all.
//
// Each rank passes any part of the events, or none. A part's indices are its own, and its ids are global. Users and
// items are numbered in sorted order of id, and each rank comes to own a consecutive range of users, with their events.
#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <optional>

#include "parlearn/evaluate.hpp"
#include "parlearn/implicit_als.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "parlearn/model_file.hpp"
#include "parlearn/mpi_kmeans.hpp"               // IWYU pragma: export
#include "parlearn/mpi_linear_svc.hpp"           // IWYU pragma: export
#include "parlearn/mpi_logistic_regression.hpp"  // IWYU pragma: export
#include "parlearn/mpi_pca.hpp"                  // IWYU pragma: export
#include "parlearn/mpi_word_rank.hpp"            // IWYU pragma: export
#include "parlearn/robirank.hpp"

namespace parlearn::mpi {

struct FitExtras {
  /// This rank's part of the validation data, with ids of its own. Some ranks may have none.
  std::optional<Interactions> validation;
  /// On every rank: the same ordinary model, or what an earlier fit on these ranks gave it.
  std::optional<Recommender> warm_start;
  /// True gives every rank all the users' ids, factors and biases. False leaves it only its own users, from index 0.
  bool gather = true;
  /// Rank 0 writes the file. To resume, on any number of ranks, all must be able to read it.
  CheckpointOptions checkpoint{};
};

/// The fits of one process, over the parts of all ranks. A pair may not occur twice, in one part or in two, unless the
/// parts are those of EventLogs: then their occurrences merge as one log's would, in the order of the ranks.
///
/// The model has all the items, but only the events of this rank's users. So it throws std::invalid_argument on
/// exclude_seen for another rank's user, and without gather on kUnknown, which may be such a user. So do
/// parlearn::evaluate, partial_fit, and parlearn::save unless it has all the users and leaves out the events.
/// On a single rank it is an ordinary model.
[[nodiscard]] Recommender fit_matrix_factorization(MPI_Comm comm, const Interactions& part,
                                                   const MatrixFactorizationOptions& options = {},
                                                   const RunContext& context = {}, const FitExtras& extras = {});
[[nodiscard]] Recommender fit_implicit_als(MPI_Comm comm, const Interactions& part,
                                           const ImplicitAlsOptions& options = {}, const RunContext& context = {},
                                           const FitExtras& extras = {});
[[nodiscard]] Recommender fit_robirank(MPI_Comm comm, const Interactions& part, const RoBiRankOptions& options = {},
                                       const RunContext& context = {}, const FitExtras& extras = {});

/// A rank's part in a fit. An ordinary model owns all its users, and has no costs.
struct Share {
  std::int32_t first_user = 0;  ///< The model's indices from first_user up to end_user are this rank's own users.
  std::int32_t end_user = 0;
  std::int32_t total_users = 0;  ///< Of all ranks.
  double seconds_waiting = 0;    ///< For the other ranks, during the fit.
  std::int64_t bytes_sent = 0;
  double seconds_idle = 0;  ///< The part of the waiting after the events were dealt, and before factors were gathered.
};
[[nodiscard]] Share share_of(const Recommender& model);

/// Rank 0 writes one ordinary model file, as parlearn::save does. The others' users and events stream through it.
void save(MPI_Comm comm, const Recommender& model, const std::filesystem::path& path, const SaveOptions& options = {},
          const RunContext& context = {});

/// parlearn::evaluate over the test parts of all ranks, each of which gets the figures.
/// The model is what a fit on these ranks gave each, or the same ordinary model on all.
[[nodiscard]] Evaluation evaluate(MPI_Comm comm, const Recommender& model, const Interactions& part,
                                  const EvaluateOptions& options = {}, const RunContext& context = {});

/// parlearn::evaluate_lists, where each rank has any part of the lists, of the training data and of the test data.
[[nodiscard]] Evaluation evaluate_lists(MPI_Comm comm, const Interactions& lists, const Interactions& train,
                                        const Interactions& test, const EvaluateOptions& options = {},
                                        const RunContext& context = {});

}  // namespace parlearn::mpi
