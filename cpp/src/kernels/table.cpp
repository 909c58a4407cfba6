// Compiled once for each instruction set, each time exporting nothing but the table named PARLEARN_TABLE.
#include "kernels/table.hpp"

#include "kernels/factorization.hpp"
#include "kernels/select.hpp"

namespace parlearn::kernels {

extern const Table PARLEARN_TABLE;
constexpr Table PARLEARN_TABLE = {PARLEARN_TABLE_NAME, kFactorizationKernels, kSelectKernels};

}  // namespace parlearn::kernels
