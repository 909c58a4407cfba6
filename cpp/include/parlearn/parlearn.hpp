#pragma once
// The whole public interface.

// IWYU pragma: begin_exports
#include "parlearn/bilinear_ranker.hpp"
#include "parlearn/checkpoint.hpp"
#include "parlearn/config.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/eigsh.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/evaluate.hpp"
#include "parlearn/feature_matrix.hpp"
#include "parlearn/fit_extras.hpp"
#include "parlearn/id_map.hpp"
#include "parlearn/implicit_als.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/kmeans.hpp"
#include "parlearn/linear_ranker.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "parlearn/mini_batch_kmeans.hpp"
#include "parlearn/model_file.hpp"
#include "parlearn/neighbors.hpp"
#include "parlearn/partial_fit.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/robirank.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/spectral.hpp"
#include "parlearn/views.hpp"
// IWYU pragma: end_exports
