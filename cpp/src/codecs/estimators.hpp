#pragma once
// The list of the models that have a Codec, which are all but the recommenders and rankers. Their public `save` and
// `load`, and the fuzzing of their files, follow from it.
#include "codecs/decomposition_codec.hpp"
#include "codecs/kernel_svm_codec.hpp"
#include "codecs/kmeans_codec.hpp"
#include "codecs/lasso_codec.hpp"
#include "codecs/lda_codec.hpp"
#include "codecs/least_squares_codec.hpp"
#include "codecs/logistic_codec.hpp"
#include "codecs/neighbors_codec.hpp"
#include "codecs/nmf_codec.hpp"
#include "codecs/spectral_codec.hpp"
#include "codecs/svm_codec.hpp"
#include "codecs/word_rank_codec.hpp"

/// Expands to `APPLY(Model)` for each.
#define PARLEARN_FOR_EACH_ESTIMATOR(APPLY) \
  APPLY(KMeans)                            \
  APPLY(MiniBatchKMeans)                   \
  APPLY(SpectralClustering)                \
  APPLY(SpectralEmbedding)                 \
  APPLY(NearestNeighbors)                  \
  APPLY(KNeighborsTransformer)             \
  APPLY(KNeighborsClassifier)              \
  APPLY(KNeighborsRegressor)               \
  APPLY(PCA)                               \
  APPLY(TruncatedSVD)                      \
  APPLY(NMF)                               \
  APPLY(LatentDirichletAllocation)         \
  APPLY(LinearRegression)                  \
  APPLY(Ridge)                             \
  APPLY(RidgeCV)                           \
  APPLY(RidgeClassifier)                   \
  APPLY(RidgeClassifierCV)                 \
  APPLY(Lasso)                             \
  APPLY(ElasticNet)                        \
  APPLY(LassoCV)                           \
  APPLY(ElasticNetCV)                      \
  APPLY(LogisticRegression)                \
  APPLY(LogisticRegressionCV)              \
  APPLY(LinearSVC)                         \
  APPLY(SVC)                               \
  APPLY(SVR)                               \
  APPLY(WordRank)
