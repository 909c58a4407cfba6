#pragma once
#include "bindings.hpp"
#include "parlearn/checkpoint.hpp"

namespace parlearn::bindings {

/// From a parlearn.recommend._checkpoints.Request, which must outlive the result.
inline CheckpointOptions to_checkpoint_options(const py::tuple& request) {
  const py::handle on_resume = request[4].ptr();
  return {request[0].is_none() ? std::filesystem::path() : request[0].cast<std::filesystem::path>(),
          request[1].cast<std::optional<double>>(), request[2].cast<bool>(), request[3].cast<bool>(),
          [on_resume](Resumption how, const std::string& sentence) {
            const py::gil_scoped_acquire held;
            on_resume(how == Resumption::kContinued, py::bytes(sentence));
          }};
}

}  // namespace parlearn::bindings
