#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "parlearn/mpi_word_rank.hpp"
#include "text/word_rank_state.hpp"

namespace parlearn::mpi {

WordRank fit_word_rank(MPI_Comm comm, const Corpus& part, const WordRankOptions& options, const RunContext& context) {
  return detail::fit_word_rank_part(detail::make_mpi_transport(comm).get(), part, options, context);
}

void save(MPI_Comm comm, const WordRank& model, const std::filesystem::path& path) {
  detail::save_once(comm, path, [&] { parlearn::save(model, path); });
}

}  // namespace parlearn::mpi
