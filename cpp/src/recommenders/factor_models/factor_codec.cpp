#include "recommenders/factor_models/factor_codec.hpp"

#include "container/codec.hpp"

namespace parlearn::detail {

void add_factor_model(ContainerWriter& file, const FactorModel& learned, bool predicts_ratings,
                      const WriteOptions& options, const AddFactors& add_factors) {
  const auto add_side = [&](ContainerWriter& target, const std::string& name, const FactorSide& side, Axis axis) {
    add_factors ? add_factors(target, name + ".factors", axis) : target.add_matrix(name + ".factors", side.factors);
    if (!predicts_ratings) return;
    target.add_buffer(name + ".biases", side.biases);
    target.add_buffer(name + ".baseline_biases", side.baseline_biases);
  };
  file.add_shares(options.user_ranks,
                  [&](ContainerWriter& own) { add_side(own, options.prefix + "users", learned.users, Axis::kUsers); });
  add_side(file, options.prefix + "items", learned.items, Axis::kItems);
  if (!learned.item_prior.empty()) file.add_buffer(options.prefix + "items.prior", learned.item_prior);
  const TimeAxis& axis = learned.time_axis;
  if (axis.kind == TimeKind::kNone) return;
  file.add_vector<double>(options.prefix + "time_axis",
                          {static_cast<double>(axis.kind), axis.now, axis.span, axis.ticks_per_second});
}

FactorModel read_factor_model(const ContainerReader& file, const std::string& prefix, const RecommenderState& model,
                              std::int64_t n_factors) {
  const auto read_side = [&](const std::string& name, std::int64_t rows) {
    FactorSide side{file.matrix(name + ".factors", rows, n_factors)};
    check_finite(file, name + ".factors", {side.factors.row(0), rows * side.factors.stride()});
    if (!model.predicts_ratings) return side;
    side.biases = read_finite(file, name + ".biases", rows);
    side.baseline_biases = read_finite(file, name + ".baseline_biases", rows);
    return side;
  };
  const std::int64_t n_items = model.items.ids.size();
  FactorModel learned{read_side(prefix + "users", model.users.ids.size()), read_side(prefix + "items", n_items)};
  if (file.has(prefix + "items.prior")) learned.item_prior = read_finite(file, prefix + "items.prior", n_items);
  if (file.has(prefix + "time_axis")) {
    const auto axis = file.buffer<double>(prefix + "time_axis", 4);
    check_sizes<double>(file, "time_axis", axis);
    if ((axis[0] != 1 && axis[0] != 2 && axis[0] != 3) || axis[3] < 0) file.refuse("time_axis is out of range");
    learned.time_axis = {static_cast<TimeKind>(static_cast<int>(axis[0])), axis[1], axis[2], axis[3]};
  }
  return learned;
}

}  // namespace parlearn::detail
