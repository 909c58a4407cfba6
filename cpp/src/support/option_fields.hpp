#pragma once

namespace parlearn::detail {

/// Each options struct specialises this beside its solver, so that model files and bindings share one list.
///   kKind: the model's name in a file.
///   for_each(visit): calls visit(name, pointer to member) for every field.
///   check_resolved(options): throws std::invalid_argument unless a finished fit could have ended with these.
template <class Options>
struct OptionFields;

}  // namespace parlearn::detail
