#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "keeper/job_folder.hpp"

namespace bulkhead {

/// Where things are in the folder that all of a user's servers and commands share.
class state_folder {
 public:
  /// Creates what is missing.
  explicit state_folder(const std::filesystem::path& root);

  const std::string& root() const { return root_; }
  std::string store() const { return root_ + "/store"; }
  std::string registry() const { return root_ + "/registry"; }
  /// Where the namespace of tenants' own user ids is anchored.
  static std::string ids_in(const std::filesystem::path& root) { return root / "ids"; }
  std::string logs() const { return root_ + "/logs"; }
  std::string jobs() const { return root_ + "/jobs"; }
  os::job_folder job(const std::string& id) const { return os::job_folder{jobs() + '/' + id}; }

  std::string sandbox(const std::string& tenant) const { return root_ + "/sandboxes/" + tenant; }

  std::string changes(const std::string& tenant) const { return root_ + "/changes/" + tenant; }

  std::string shells(const std::string& tenant) const { return root_ + "/shells/" + tenant; }

  std::string host_list(const std::string& owner) const { return root_ + "/hosts/" + owner; }

  /// An empty file that is opened for writing whenever the tenant's jobs change.
  std::string doorbell(const std::string& tenant) const { return root_ + "/doorbells/" + tenant; }
  void ring(const std::string& tenant) const;

  std::uint64_t free_bytes() const { return std::filesystem::space(root_).available; }
  /// Throws unless the disk takes a small file.
  void require_room() const;

  /// Deletes job folders that a crash left without a record; one may hold secrets. It looks at
  /// most once a day, whichever process asks, and spares what is newer or has a keeper.
  void remove_strays(const std::function<bool(const std::string& id)>& is_recorded) const;

 private:
  std::string root_;
};

/// The tenant of `serve` and `call`, whose jobs every server on that folder shares.
std::string workspace_tenant(const std::filesystem::path& first_root);
/// Names what is that workspace's only when it is sandboxed, such as its /tmp.
std::string sandbox_id(const std::filesystem::path& first_root);

}  // namespace bulkhead
