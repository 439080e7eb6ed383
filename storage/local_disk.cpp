#include "storage/local_disk.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "base/mounts.hpp"

namespace bulkhead {
namespace {

constexpr std::array network_file_systems{
    "afs",       "beegfs",       "ceph",      "cifs",         "coda",          "gfs2",
    "gpfs",      "lustre",       "nfs",       "nfs4",         "ocfs2",         "panfs",
    "pvfs2",     "smb3",         "wekafs",    "fuse.sshfs",   "fuse.rclone",   "fuse.glusterfs",
    "fuse.s3fs", "fuse.gcsfuse", "fuse.daos", "fuse.juicefs", "fuse.ceph-fuse"};

}  // namespace

void require_local_disk(const std::filesystem::path& state_dir) {
  const auto type = os::file_system_type(os::nearest_existing(state_dir));
  if (std::count(network_file_systems.begin(), network_file_systems.end(), type) == 0) return;
  throw failure{
      error_class::storage_failed,
      fmt::format("The state folder {} is on a network file system ({}), where the job store "
                  "cannot be locked. Name a folder on this machine's own disk, with --state-dir or "
                  "in the settings: state_dir = \"/var/tmp/bulkhead-{}\"",
                  state_dir.string(), type, ::geteuid())};
}

}  // namespace bulkhead
