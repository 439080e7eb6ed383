#include "features/host/loops/tenant_directory.hpp"

#include <algorithm>

#include "features/host/previews/address.hpp"

namespace bulkhead {

std::size_t tenant_directory::place(const std::string& name, const std::string& id) {
  auto label = preview_label(id);
  const std::lock_guard lock{mutex_};
  const auto emptiest =
      static_cast<std::size_t>(std::ranges::min_element(counts_) - counts_.begin());
  const auto [found, is_new] = by_name_.try_emplace(name, entry{emptiest});
  auto& own = found->second;
  if (is_new) ++counts_[own.loop];
  names_by_label_.erase(own.label);
  own.label = std::move(label);
  names_by_label_.emplace(own.label, found->first);
  return own.loop;
}

void tenant_directory::remove(const std::string& name) {
  const std::lock_guard lock{mutex_};
  const auto gone = by_name_.extract(name);
  if (!gone) return;
  --counts_[gone.mapped().loop];
  names_by_label_.erase(gone.mapped().label);
}

bool tenant_directory::has(std::string_view name) const {
  const std::lock_guard lock{mutex_};
  return by_name_.contains(name);
}

std::size_t tenant_directory::loop_of(std::string_view name) const {
  const std::lock_guard lock{mutex_};
  const auto found = by_name_.find(name);
  return found != by_name_.end()
             ? found->second.loop
             : std::hash<std::string>{}(salt_ + std::string{name}) % counts_.size();
}

std::string tenant_directory::name_behind(std::string_view label) const {
  const std::lock_guard lock{mutex_};
  const auto found = names_by_label_.find(label);
  return std::string{found != names_by_label_.end() ? found->second : ""};
}

std::vector<std::string> tenant_directory::names_after(std::string_view name,
                                                       std::size_t count) const {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> names;
  for (auto next = by_name_.upper_bound(name); next != by_name_.end() && names.size() < count;
       ++next)
    names.push_back(next->first);
  return names;
}

}  // namespace bulkhead
