#include "config/profile.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>

#include "base/utf8.hpp"
#include "config/settings.hpp"

namespace bulkhead {

profile profile_named(std::string_view name) {
  constexpr profile knowledge{"knowledge", false, false, 8, 4};
  for (const auto& known : {default_profile, knowledge}) {
    if (boost::iequals(known.name, name)) return known;
  }
  throw settings_error{fmt::format("profile must be \"{}\" or \"{}\", not {}", default_profile.name,
                                   knowledge.name, in_quotes(name))};
}

}  // namespace bulkhead
