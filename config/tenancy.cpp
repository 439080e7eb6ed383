#include "config/tenancy.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "config/folders.hpp"
#include "os/path.hpp"
#include "os/sandbox/view.hpp"
#include "os/user.hpp"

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
    return owner.empty() ? "the host itself" : "tenants." + owner;
  }

  std::multimap<std::string, std::string, std::less<>> owners_;
};

void resolve_one(settings& tenant, const settings& host) try {
  tenant.state_dir = host.state_dir;
  resolve_folders(tenant);
  for (const auto& root : tenant.roots) {
    if (::access(root.c_str(), R_OK | X_OK) != 0)
      throw settings_error{fmt::format("roots: {} cannot read {}", os::user_name(), root.string())};
    if (!os::is_below_system_folder((root / "x").native())) continue;
    throw settings_error{fmt::format(
        "roots: {} is in a system folder, which every tenant can read. Use one such as /srv",
        root.string())};
  }
} catch (const settings_error& error) {
  throw settings_error{fmt::format("tenants.{}.{}", tenant.tenant.name, error.what())};
}

}  // namespace

void resolve_tenants(settings& chosen) {
  auto own = chosen;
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
  for (auto& each : chosen.tenants) {
    resolve_one(each, own);
    each.private_paths.insert(each.private_paths.end(), to_hide.begin(), to_hide.end());
    const auto& name = each.tenant.name;
    for (const auto& root : each.roots) writable.add(root, name);
    all_roots.insert(all_roots.end(), each.roots.begin(), each.roots.end());
    for (const auto& root : each.sandbox.read_roots) readable.add(root, name);
  }
  distrust_programs_in(all_roots, own.runners);
  for (auto& each : chosen.tenants) {
    for (auto& [name, runner] : each.runners)
      runner.cluster.slurm = own.runners.at(name).cluster.slurm;
  }
  claims links;  // Whoever can change one chooses what the next host mounts.
  for (const auto& each : chosen.tenants) {
    for (const auto& alias : each.sandbox.aliases) {
      if (os::is_within(alias.link, sandbox_home)) continue;
      for (const auto& spelling : spellings_of(alias.link)) links.add(spelling, each.tenant.name);
    }
  }
  for (const auto* inner : {&writable, &readable, &links, &kept}) inner->require_outside(writable);
  for (const auto* inner : {&writable, &kept}) inner->require_outside(readable);
}

}  // namespace bulkhead
