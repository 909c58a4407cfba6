#pragma once
// A fingerprint of a fit's data and options, by which a checkpoint of another fit is refused. It does not depend on the
// number of threads or ranks.
#include <string>
#include <utility>
#include <vector>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/factor_models/model_settings.hpp"

namespace parlearn::detail {

class FitIdentity {
 public:
  /// Collective. `model` has the ids of `data`, and the number of events on all ranks.
  FitIdentity(const RecommenderState& model, const Interactions& data, const FitExtras& extras, Run& run);

  void add_to(ContainerWriter& file, const ModelSettings& options) const;
  /// Throws std::invalid_argument, naming the first difference, unless the file is of this fit.
  void check(const ContainerReader& file, const ModelSettings& options) const;

 private:
  struct Attribute {
    std::string name;
    std::string value;
    std::string difference;  // "{}" stands for the file's value
    bool is_option = false;  // then the difference follows its name
  };

  [[nodiscard]] std::vector<Attribute> attributes(const ModelSettings& options) const;

  std::vector<Attribute> data_attributes_;
};

}  // namespace parlearn::detail
