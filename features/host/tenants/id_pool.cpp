#include "features/host/tenants/id_pool.hpp"

#include <fmt/format.h>

#include <random>

#include "base/failure.hpp"

namespace bulkhead {

// It starts anywhere, since another host of the account has the same ids.
id_pool::id_pool(os::id_range range) : range_(range), next_(std::random_device{}()) {}

os::user_ids id_pool::take(const std::function<std::set<uid_t>()>& find_in_use) {
  if (const auto ids = in_use_ ? take_unused() : std::nullopt) return *ids;
  in_use_ = find_in_use();
  if (const auto ids = take_unused()) return *ids;
  throw failure{error_class::overloaded,
                fmt::format("All {} subordinate ids of the host's account are in use. Delete a "
                            "tenant, or give the account more.",
                            range_.count)};
}

std::optional<os::user_ids> id_pool::take_unused() {
  const auto [first, count] = range_;
  for (std::uint32_t tried = 0; tried < count; ++tried) {
    next_ = (next_ + 1) % count;
    if (in_use_->insert(first.user + next_).second)
      return os::user_ids{first.user + next_, first.group + next_};
  }
  return std::nullopt;
}

}  // namespace bulkhead
