#pragma once

/// Building a file system from mounts. It goes by descriptors, so no link can redirect one.

#include <map>
#include <string>

#include "base/descriptor.hpp"
#include "sandbox/namespaces.hpp"

namespace bulkhead::os {

/// It is attached nowhere yet.
descriptor new_mount(const char* type, const std::map<std::string, std::string>& options = {});

/// For a process that has a mount namespace to itself.
class new_root {
 public:
  new_root();

  void attach(const descriptor& mount, const std::string& path) const;
  void add_link(const path_alias& alias) const;
  void add_file(const std::string& path, std::string_view contents) const;

  /// Makes it read-only and the only one.
  void enter() const;

 private:
  descriptor top_;
};

/// Gives this process a mount namespace that has the view and nothing else.
/// It takes those ids once it has reached what is to be shown.
void mount_view(const view& shown, const shared_namespaces& shared,
                const std::optional<user_ids>& ids);

}  // namespace bulkhead::os
