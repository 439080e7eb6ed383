#include "features/host/settings/tenancy.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/path.hpp"
#include "base/user.hpp"
#include "config/folders.hpp"
#include "sandbox/view.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/// Paths and whose they are. The host's own have no name.
class claims {
 public:
  void add(const std::string& path, const std::string& owner) { owners_.emplace(path, owner); }

  /// Throws if one of these is, or lies inside, one of another owner in `outer`.
  void require_outside(const claims& outer) const {
    for (const auto& [path, owner] : owners_) {
      for (std::string_view folder = path; !folder.empty(); folder = os::folder_of(folder)) {
        for (auto [other, last] = outer.owners_.equal_range(folder); other != last; ++other) {
          if (other->second == owner) continue;
          throw settings_error{
              fmt::format("{} of {} overlaps {} of {}. Give each tenant folders of its own", path,
                          title_of(owner), folder, title_of(other->second))};
        }
      }
    }
  }

 private:
  static std::string title_of(const std::string& owner) {
    return owner.empty() ? "the host itself" : owner.starts_with('[') ? owner : "tenants." + owner;
  }

  std::multimap<std::string, std::string, std::less<>> owners_;
};

std::optional<tenant_trouble> resolve_one(settings& tenant) try {
  auto resolved = tenant;
  resolve_folders(resolved);
  tenant = std::move(resolved);
  for (const auto& root : tenant.roots) {
    if (::access(root.c_str(), R_OK | X_OK) == 0) continue;
    return tenant_trouble{fmt::format("roots: {} cannot read {}", os::user_name(), root.string()),
                          true};
  }
  return std::nullopt;
} catch (const std::runtime_error& error) {
  return tenant_trouble{error.what()};
}

/// What is kept for a tenant whose roots do not resolve. One that is inside another is left out:
/// the tenant may have put a link to anywhere in its place.
std::vector<fs::path> outer_roots_of(const settings& unresolved) {
  std::vector<std::vector<fs::path>> spelled;
  spelled.reserve(unresolved.roots.size());
  for (const auto& root : unresolved.roots) spelled.push_back(spellings_of(root));
  std::vector<fs::path> outer;
  for (const auto& root : spelled) {
    const auto holds_it = [&](const auto& other) {
      return other.front() != root.front() &&
             os::is_within(root.front().native(), other.front().native());
    };
    if (std::none_of(spelled.begin(), spelled.end(), holds_it)) outer.push_back(root.back());
  }
  return outer;
}

void require_outside_system(const fs::path& root, const std::string& tenant) {
  if (!os::is_below_system_folder((root / "x").native())) return;
  throw settings_error{
      fmt::format("tenants.{}.roots: {} is in a system folder, which every tenant can read. Use "
                  "one such as /srv",
                  tenant, root.string())};
}

/// Returns why no tenant can be made, or nothing. A default that will not do must not stop a host
/// which makes none.
std::string resolve_templates(host_tables& tables, const settings& own,
                              const std::vector<fs::path>& to_hide, const claims& writable,
                              const claims& readable, const claims& kept) try {
  const std::string owner = "[templates]";
  auto& folder = tables.host->workspaces;
  folder = fs::weakly_canonical(tables.host->workspaces_beside(own.state_dir));
  if (os::is_below_system_folder((*folder / "x").native()))
    throw settings_error{
        fmt::format("{} is in a system folder, which every tenant can read", folder->string())};
  auto all_writable = writable;
  auto all_readable = readable;
  all_writable.add(*folder, "[host] workspaces");
  for (auto& [name, each] : tables.templates) {
    each.state_dir = own.state_dir;
    resolve_named_folders(each);
    each.private_paths.insert(each.private_paths.end(), to_hide.begin(), to_hide.end());
    for (const auto& root : each.sandbox.read_roots) all_readable.add(root, owner);
  }
  for (const auto* inner :
       std::initializer_list<const claims*>{&all_writable, &all_readable, &kept})
    inner->require_outside(all_writable);
  for (const auto* inner : std::initializer_list<const claims*>{&all_writable, &kept})
    inner->require_outside(all_readable);
  return {};
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace

std::optional<tenant_trouble> trouble_of(settings tenant) {
  return resolve_one(tenant);
}

tenant_troubles resolve_tenants(settings& chosen) {
  auto own = chosen;
  own.parts.edit<host_tables>() = {};
  auto& tables = chosen.parts.edit<host_tables>();
  auto& tenants = tables.tenants;
  own.roots = {"/"};  // The top-level roots and sandbox are for `serve`.
  own.sandbox = {};
  resolve_folders(own);
  chosen.state_dir = own.state_dir;

  claims writable;
  claims readable;
  claims kept;
  std::vector<std::string> all_roots;
  std::vector<fs::path> to_hide;
  for (const auto& path : own.private_paths) {
    kept.add(path, {});
    if (os::is_below_system_folder(path.native())) to_hide.push_back(path);
  }
  tenant_troubles troubles;
  for (auto& each : tenants) {
    const auto name = each.tenant.name;
    each.state_dir = own.state_dir;
    const auto trouble = resolve_one(each);
    if (trouble) troubles.emplace(name, *trouble);
    const bool is_resolved = !trouble || trouble->is_resolved;
    for (const auto& root : is_resolved ? each.roots : outer_roots_of(each)) {
      require_outside_system(root, name);
      writable.add(root, name);
      all_roots.push_back(root);
    }
    if (!is_resolved) continue;
    each.private_paths.insert(each.private_paths.end(), to_hide.begin(), to_hide.end());
    for (const auto& root : each.sandbox.read_roots) readable.add(root, name);
  }
  const bool names_workspaces = tables.host->workspaces.has_value();
  tables.why_no_workspaces = resolve_templates(tables, own, to_hide, writable, readable, kept);
  all_roots.push_back(tables.host->workspaces.value_or(own.state_dir));
  distrust_programs_in(all_roots, own.runners);
  const auto follow_host = [&](settings& each) {
    for (auto& [name, runner] : each.runners) runner.search_path = own.runners.at(name).search_path;
  };
  std::ranges::for_each(tenants, follow_host);
  for (auto& [name, each] : tables.templates) follow_host(each);
  claims links;  // Whoever can change one chooses what the next host mounts.
  for (const auto& each : tenants) {
    for (const auto& alias : each.sandbox.aliases) {
      if (os::is_within(alias.link, sandbox_home)) continue;
      for (const auto& spelling : spellings_of(alias.link)) links.add(spelling, each.tenant.name);
    }
  }
  for (const auto* inner : {&writable, &readable, &links, &kept}) inner->require_outside(writable);
  for (const auto* inner : {&writable, &kept}) inner->require_outside(readable);
  if (names_workspaces && !tables.why_no_workspaces.empty())
    throw settings_error{"host.workspaces: " + tables.why_no_workspaces};
  return troubles;
}

}  // namespace bulkhead
