#include "features/host/tenants/id_pool.hpp"

#include <fmt/format.h>

#include <random>

#include "base/failure.hpp"

namespace bulkhead {

// It starts anywhere, since another host of the account has the same ids.
id_pool::id_pool(const std::optional<os::id_range>& range)
    : range_(range), next_(std::random_device{}()) {}

void id_pool::note_owner_of(const std::string& root) {
  if (const auto ids = os::subordinate_owner_of(root)) in_use_.insert(ids->user);
}

std::optional<os::user_ids> id_pool::take() {
  if (!range_) return std::nullopt;
  const auto [first, count] = *range_;
  for (std::uint32_t tried = 0; tried < count; ++tried) {
    next_ = (next_ + 1) % count;
    if (in_use_.insert(first.user + next_).second)
      return os::user_ids{first.user + next_, first.group + next_};
  }
  throw failure{error_class::overloaded,
                fmt::format("All {} subordinate ids of the host's account are in use. Delete a "
                            "tenant, or give the account more.",
                            count)};
}

void id_pool::give_back(const std::optional<os::user_ids>& ids) {
  if (ids) in_use_.erase(ids->user);
}

}  // namespace bulkhead
