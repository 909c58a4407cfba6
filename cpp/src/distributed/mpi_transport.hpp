#pragma once
#include <mpi.h>

#include <cstdint>
#include <memory>

#include "ranks/transport.hpp"

namespace parlearn::detail {

/// MPI counts in ints, so more than this many bytes or numbers go in pieces.
inline constexpr std::int64_t kLargestPiece = std::int64_t{1} << 30;

/// Collective. It works on duplicates of `comm`. Throws std::invalid_argument unless MPI is running and `comm` is an
/// intracommunicator.
std::unique_ptr<Transport> make_mpi_transport(MPI_Comm comm, std::int64_t piece = kLargestPiece);

}  // namespace parlearn::detail
