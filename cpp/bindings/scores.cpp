// Predictions from an estimator's own arrays, which its user may have edited, and rows that are stored as columns.
#include <limits>
#include <optional>
#include <stdexcept>

#include "decomposition/coordinates.hpp"
#include "distance/direct.hpp"
#include "linear/logistic/probabilities.hpp"
#include "linear/predictions.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace scores {

using Doubles = Array<double>;

struct HeldColumns {
  [[nodiscard]] detail::ColumnTable table() const { return {rows, columns, holds_floats}; }

  std::int64_t rows;
  std::vector<const void*> columns;
  bool holds_floats;
  py::list arrays;
};

// Each block is a C-ordered matrix whose rows are columns of the table.
template <class Real>
HeldColumns hold_columns(const std::vector<Array<Real>>& blocks) {
  HeldColumns held{blocks.at(0).shape(1), {}, std::is_same_v<Real, float>, py::list()};
  for (const Array<Real>& block : blocks) {
    const MatrixView<const Real> columns = matrix_of(block);
    if (columns.cols() != held.rows) throw std::invalid_argument("the columns differ in length");
    for (std::int64_t at = 0; at < columns.rows(); ++at) held.columns.push_back(columns.row(at));
    held.arrays.append(block);
  }
  return held;
}

struct HeldCoefficients {
  detail::Coefficients coef;
  py::tuple arrays;
};

HeldCoefficients hold_doubles(const Doubles& values, const std::optional<Doubles>& /*precise*/) {
  return {{values.shape(0), values.shape(1), values.data()}, py::make_tuple(values)};
}

HeldCoefficients hold_floats(const Array<float>& values, const std::optional<Doubles>& precise) {
  const bool matches = precise && precise->shape(0) == values.shape(0) && precise->shape(1) == values.shape(1);
  return {{values.shape(0), values.shape(1), matches ? precise->data() : nullptr, values.data()},
          py::make_tuple(values, precise)};
}

using Rows = std::variant<const HeldFeatures*, const HeldColumns*>;

// Runs work(rows, run) without the GIL.
template <class Work>
bool with_rows(const Rows& held, int n_jobs, const Work& work) {
  const auto* features = std::get_if<const HeldFeatures*>(&held);
  const detail::ScoredRows rows =
      features != nullptr ? detail::ScoredRows((*features)->matrix) : std::get<const HeldColumns*>(held)->table();
  const RunContext context = make_context(n_jobs);
  return without_gil([&] {
    detail::Run run(context);
    return work(rows, run);
  });
}

template <class Real>
MatrixView<Real> result_view(Array<Real>& out) {
  return {out.mutable_data(), out.shape(0), out.shape(1)};
}

template <class Real>
void copy_columns(const HeldColumns& held, Array<Real>& out, int n_jobs) {
  with_rows(&held, n_jobs, [&, view = result_view(out)](const detail::ScoredRows& /*rows*/, detail::Run& run) {
    held.table().copy_to(view, run);
    return true;
  });
}

template <class Real>
bool linear(const Rows& given, const HeldCoefficients& held, const Doubles& intercept, Array<Real>& out, int n_jobs) {
  const detail::AffineMap map{held.coef, span_of(intercept)};
  return with_rows(given, n_jobs, [&, view = result_view(out)](const detail::ScoredRows& rows, detail::Run& run) {
    if constexpr (std::is_integral_v<Real>) {
      return detail::write_best_classes(map, rows, view.data(), run);
    } else {
      return detail::write_scores(map, rows, view, run);
    }
  });
}

template <class Real>
bool probabilities(const Rows& given, const HeldCoefficients& held, const Doubles& intercept, Array<Real>& out,
                   int n_jobs, bool is_softmax, bool as_logarithms) {
  const detail::AffineMap map{held.coef, span_of(intercept)};
  return with_rows(given, n_jobs, [&, table = out.mutable_data()](const detail::ScoredRows& rows, detail::Run& run) {
    return detail::logistic::write_probabilities(map, rows, is_softmax, as_logarithms, table, run);
  });
}

template <class Real>
bool coordinates(const Rows& given, const HeldCoefficients& held, const Doubles& mean, Array<Real>& out, int n_jobs,
                 const Doubles& variances) {
  const Span<const double> center = span_of(mean);
  const Span<const double> spreads = span_of(variances);
  return with_rows(given, n_jobs, [&, view = result_view(out)](const detail::ScoredRows& rows, detail::Run& run) {
    return detail::write_coordinates(held.coef, center, spreads, rows, view, run);
  });
}

template <class Real>
bool points(const HeldFeatures& given, const HeldCoefficients& held, const Doubles& mean, Array<Real>& out, int n_jobs,
            const Doubles& variances) {
  const Span<const double> center = span_of(mean);
  const Span<const double> spreads = span_of(variances);
  return with_rows(&given, n_jobs, [&, view = result_view(out)](const detail::ScoredRows& /*rows*/, detail::Run& run) {
    detail::write_points(held.coef, center, spreads, given.matrix, view, run);
    // A component that is not finite spoils every dense row, so the first one tells.
    return detail::strip_kernels<Real>().all_below(view.data(), view.cols(), std::numeric_limits<Real>::infinity());
  });
}

Doubles direct_distances(const HeldFeatures& features, const HeldCoefficients& centers, int n_jobs) {
  Doubles distances({features.matrix.rows(), centers.coef.rows});
  with_rows(&features, n_jobs,
            [&, out = distances.mutable_data()](const detail::ScoredRows& /*rows*/, detail::Run& run) {
              detail::write_direct_distances(features.matrix, centers.coef, out, run);
              return true;
            });
  return distances;
}

template <class Real>
void bind_results(py::module_& module) {
  const py::arg any;
  const py::arg out = py::arg().noconvert();
  module.def("copy_columns", &copy_columns<Real>, any, out, any);
  module.def("linear_scores", &linear<Real>, any, any, any, out, any);
  module.def("logistic_probabilities", &probabilities<Real>, any, any, any, out, any, any, any);
  module.def("component_coordinates", &coordinates<Real>, any, any, any, out, any, any);
  module.def("component_points", &points<Real>, any, any, any, out, any, any);
}

}  // namespace scores
}  // namespace

void bind_scores(py::module_& module) {
  const py::arg any;
  const py::arg exact = py::arg().noconvert();
  py::class_<scores::HeldColumns>(module, "Columns")
      .def(py::init(&scores::hold_columns<double>), exact)
      .def(py::init(&scores::hold_columns<float>), exact);
  py::class_<scores::HeldCoefficients>(module, "Coefficients")
      .def(py::init(&scores::hold_doubles), exact, any)
      .def(py::init(&scores::hold_floats), exact, any);
  scores::bind_results<double>(module);
  scores::bind_results<float>(module);
  module.def("best_classes", &scores::linear<std::int64_t>, any, any, any, exact, any);
  module.def("direct_distances", &scores::direct_distances);
}

}  // namespace parlearn::bindings
