#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/select_api.hpp"

namespace parlearn::kernels {

/// The inner loops for one instruction set. They take plain structs, allocate nothing and throw nothing.
struct Table {
  const char* name;
  FactorizationKernels factorization;
  SelectKernels select;
};

}  // namespace parlearn::kernels
