#include "parlearn/config.hpp"

namespace parlearn {

std::string version() { return PARLEARN_VERSION; }

}  // namespace parlearn
