// Compiled once for each instruction set, each time exporting nothing but the table named PARLEARN_TABLE.
#include "kernels/table.hpp"

#include "kernels/centers.hpp"
#include "kernels/coordinate.hpp"
#include "kernels/data.hpp"
#include "kernels/dense.hpp"
#include "kernels/distance.hpp"
#include "kernels/dual.hpp"
#include "kernels/factorization.hpp"
#include "kernels/gibbs.hpp"
#include "kernels/hals.hpp"
#include "kernels/implicit_als.hpp"
#include "kernels/krylov.hpp"
#include "kernels/list_loss.hpp"
#include "kernels/logistic.hpp"
#include "kernels/neighbors.hpp"
#include "kernels/product.hpp"
#include "kernels/robirank.hpp"
#include "kernels/select.hpp"
#include "kernels/topics.hpp"

namespace parlearn::kernels {

extern const Table PARLEARN_TABLE;
constexpr Table PARLEARN_TABLE = {
    PARLEARN_TABLE_NAME, kFactorizationKernels, kSelectKernels,    multiply,        kImplicitAlsKernels,
    kRoBiRankKernels,    kListLossKernels,      &kDistanceKernels, &kCenterKernels, &kNeighborKernels,
    &kKrylovKernels,     &kDataKernels,         &kDenseKernels,    &kGibbsKernels,  &kHalsKernels,
    &kCoordinateKernels, &kLogisticKernels,     &kDualKernels,     &kTopicKernels,
};

}  // namespace parlearn::kernels
