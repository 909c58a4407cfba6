#pragma once

namespace parlearn::detail {

/// The seconds that this thread has spent leading teams of two or more. The rest of a call is its serial share.
inline double& seconds_in_teams() {
  thread_local double seconds = 0;
  return seconds;
}

}  // namespace parlearn::detail
