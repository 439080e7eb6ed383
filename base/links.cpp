#include "base/links.hpp"

#include "base/path.hpp"

namespace bulkhead::os {

link_route::link_route(std::string path) {
  while (!path.empty() && !is_loop()) {
    std::string_view rest = path;
    const auto next = normal_path(end, take_name(rest));
    const auto target = link_target(next);
    if (target) links.push_back(next);
    if (!target || target->starts_with('/')) end = target ? "/" : next;
    path = joined(target.value_or(""), rest);
  }
}

}  // namespace bulkhead::os
