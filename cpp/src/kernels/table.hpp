#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/implicit_als_api.hpp"
#include "kernels/list_loss_api.hpp"
#include "kernels/product_api.hpp"
#include "kernels/robirank_api.hpp"
#include "kernels/select_api.hpp"

namespace parlearn::kernels {

// Each is in its own _api.hpp, which only its users include.
struct DistanceKernels;
struct CenterKernels;
struct NeighborKernels;
struct KrylovKernels;
struct DataKernels;
struct DenseKernels;
struct GibbsKernels;
struct HalsKernels;
struct CoordinateKernels;
struct LogisticKernels;
struct DualKernels;
struct TopicKernels;

/// The inner loops for one instruction set. They take plain structs, allocate nothing and throw nothing.
struct Table {
  const char* name;
  FactorizationKernels factorization;
  SelectKernels select;
  void (*multiply)(const Product& product);
  ImplicitAlsKernels implicit_als;
  RoBiRankKernels robirank;
  ListLossKernels list_loss;
  const DistanceKernels* distance;
  const CenterKernels* centers;
  const NeighborKernels* neighbors;
  const KrylovKernels* krylov;
  const DataKernels* data;
  const DenseKernels* dense;
  const GibbsKernels* gibbs;
  const HalsKernels* hals;
  const CoordinateKernels* coordinate;
  const LogisticKernels* logistic;
  const DualKernels* dual;
  const TopicKernels* topics;
};

}  // namespace parlearn::kernels
