#pragma once

/// Who a name has stood for, in the registry. Tokens, jobs, changes and the home belong to a
/// tenant's id, so a new tenant of an old name finds none of them. It all blocks, and throws
/// `failure`.

#include "features/host/settings/host_settings.hpp"
#include "features/host/tenants/id_pool.hpp"
#include "governance/tokens.hpp"

namespace bulkhead {

struct tenant_record {
  std::string id;
  std::vector<std::string> roots;  // Sorted.
  timestamp created_at;
  bool is_served = false;  // If not, it has left the settings or was deleted.

  // Only one that was made on demand has these.
  std::optional<std::string> template_name;
  std::optional<timestamp> expires_at;
  std::optional<os::user_ids> ids;  // Those that its root was given.
  json limits = json::object();     // As in `[limits]`, on top of the template's.

  std::string name() const;
};

class tenant_book {
 public:
  explicit tenant_book(const registry& store) : store_(store) {}

  /// The ids of all the tenants in the settings, which are from now on the ones that are served.
  std::vector<std::string> enrol(const std::vector<tenant_settings>& listed) const;
  /// The id that it will have once a host has read these settings.
  std::string id_of(const tenant_settings& listed) const;
  /// Of whoever was last served under the name, if anyone was.
  std::optional<tenant_record> last_named(const std::string& name) const;

  /// Also those that were deleted, and have yet to be cleared away.
  std::vector<tenant_record> made_on_demand() const;

  struct grant {
    tenant_record record;
    std::string token;
    bool is_new;
  };
  /// If one of that name was made before, it gives that one and another token. Its root is made in
  /// `workspaces`, and belongs to an id from the pool, unless that is null.
  grant make(const std::string& name, const tenant_record& wanted,
             const std::filesystem::path& workspaces, id_pool* ids) const;
  /// Throws `not_found` unless it is served.
  tenant_record change(const std::string& id,
                       const std::function<void(tenant_record&)>& edit) const;
  /// With their tokens.
  void erase(const std::set<std::string>& ids) const;

 private:
  const registry& store_;
};

}  // namespace bulkhead
