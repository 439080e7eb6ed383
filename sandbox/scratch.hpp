#pragma once

/// A workspace's /tmp and private home. Commands write there, so no link in them is ever followed.

#include <sys/stat.h>

#include <map>
#include <string>

#include "base/descriptor.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

inline std::string tmp_of(const confinement& cell) {
  return cell.folder + "/tmp";
}

inline std::string home_of(const confinement& cell) {
  return cell.folder + "/home";
}

/// As /tmp/a for /tmp/a/b, and likewise in /var/tmp. Empty for a path that is elsewhere.
std::string first_folder_in_tmp(std::string_view path);

/// A link to `folder` in the machine's /tmp, or else `folder`. Programs put sockets in $TMPDIR, and
/// the path of one may have only 107 bytes.
std::string short_name_for(const std::string& folder);

/// While one exists, in any process, the two folders are not taken for abandoned.
class scratch_space {
 public:
  explicit scratch_space(const confinement& cell);

  /// Hold it while making settings, links and mount points there, or one keeper takes what another
  /// has just made for something in its way. The wait ends, since a command can stop a warden.
  [[nodiscard]] descriptor take_turn_to_furnish() const;

  /// Each that differs from the last of its name replaces what commands have made of that. An empty
  /// one stands for no file.
  void install(const std::map<std::string, std::string>& settings_copies) const;

  void note_use() const;

  /// Once a day, and in the background, deletes what has passed its retention time in the scratch
  /// space of every workspace beside this one. Call it with one thread.
  void tidy_if_due() const;

 private:
  std::string folder_;
  milliseconds retention_;
  descriptor use_;
};

/// By the mode that it was made with. It stays behind in the scratch space, where it must not pass
/// for an empty original.
inline bool is_mount_point(const struct stat& status) {
  return status.st_mode == S_IFREG || status.st_mode == (S_IFDIR | S_IRUSR | S_IXUSR);
}

}  // namespace bulkhead::os
