// Latitudes and longitudes as unit vectors. The chord between two rises with their angle, so a kd-tree finds them.
#include <cmath>

#include "core/feature_rows.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

StoredPoints unit_vectors(const FeatureMatrix& places, Run& run) {
  StoredPoints units;
  units.rows = places.rows();
  units.cols = 3;
  require_memory(24 * static_cast<double>(units.rows), "the places as unit vectors");
  units.doubles = Buffer<double>(3 * units.rows);
  run.for_ranges(units.rows, 8192, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(places);
    for (std::int64_t row = begin; row < end; ++row) {
      std::array<double, 2> angles{};
      reader.for_each(row, [&](std::int64_t col, double value) { angles[col] = value; });
      const auto [latitude, longitude] = angles;
      units.doubles[3 * row] = std::cos(latitude) * std::cos(longitude);
      units.doubles[(3 * row) + 1] = std::cos(latitude) * std::sin(longitude);
      units.doubles[(3 * row) + 2] = std::sin(latitude);
    }
  });
  return units;
}

class SphereSearch final : public Searcher {
 public:
  SphereSearch(const StoredPoints& points, Run& run)
      : units_(unit_vectors(points.view(), run)), tree_(make_kd_tree(units_, run)) {}

  void search(const Request& request, Run& run) const override {
    const StoredPoints queries = request.of_points ? StoredPoints() : unit_vectors(request.queries, run);
    Request in_space = request;
    in_space.queries = (request.of_points ? units_ : queries).view();
    tree_->search(in_space, run);
  }

 private:
  StoredPoints units_;
  std::unique_ptr<const Searcher> tree_;
};

}  // namespace

std::unique_ptr<const Searcher> make_sphere_search(const StoredPoints& points, Run& run) {
  return std::make_unique<SphereSearch>(points, run);
}

}  // namespace parlearn::detail
