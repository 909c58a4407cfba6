#include "recommenders/implicit_als/objective.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace parlearn::detail {

void AlsObjective::check_value(float value) const {
  const double extra = alpha * strength(confidence, value);
  if (extra <= kMaxConfidence) return;
  std::ostringstream message;
  message << "a value of " << value << " with alpha " << alpha << " has a confidence of " << extra
          << ", and float32 factors can honour at most " << kMaxConfidence << ": lower alpha";
  if (confidence == Confidence::kLinear) message << ", scale the values down, or use confidence 'log'";
  throw std::invalid_argument(message.str());
}

}  // namespace parlearn::detail
