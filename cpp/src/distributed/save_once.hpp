#pragma once
#include <filesystem>
#include <functional>

#include "distributed/mpi_transport.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// Collective, for a model that every rank has whole: rank 0 writes, and all return or throw once it has.
inline void save_once(MPI_Comm comm, const std::filesystem::path& path, const std::function<void()>& write) {
  const std::unique_ptr<Transport> transport = make_mpi_transport(comm);
  Ranks ranks(transport.get());
  ranks.collective_scope("save", [&] {
    ranks.require_same("the path", path.native());
    if (ranks.rank() == 0) write();
  });
}

}  // namespace parlearn::detail
