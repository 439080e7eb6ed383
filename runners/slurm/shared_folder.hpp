#pragma once

#include <string>

#include "keeper/client.hpp"

namespace bulkhead::os::slurm {

/// In a job's folder: what Slurm has to say, and a keeper that cannot start.
inline constexpr std::string_view notices_file = "slurm.out";

/// The folder that a server shares with a cluster's nodes.
class shared_folder {
 public:
  explicit shared_folder(std::string path) : path_(std::move(path)) {}

  std::string job(const std::string& id) const { return path_ + "/jobs/" + id; }

  /// Copies the keeper and its library here, so nodes need no installation, and a job that waits
  /// through an upgrade gets those that it was submitted with. Returns the keeper's path from a
  /// job's folder.
  std::string provide(const keeper_program& keeper) const;

 private:
  std::string path_;
};

}  // namespace bulkhead::os::slurm
