#pragma once

/// Reading a file from a thread that must never wait for a disk.

#include <sys/stat.h>

#include <optional>
#include <string>

namespace bulkhead::os {

struct cached_file {
  std::string path;
  struct stat status;
  std::string bytes;
};

/// The device of a folder, if its file system opens a known file without asking a disk or a server.
std::optional<dev_t> local_device(const std::string& folder);

/// Whether the kernel can say at once that nothing is there, or that it lies outside `folder`.
bool is_known_to_be_outside(const std::string& path, std::string_view folder);

/// All of a regular file on `device`, if its path has no link and the kernel has everything in
/// memory. Empty for any other reason too: the caller then takes the usual way, which tells why.
std::optional<cached_file> read_if_cached(const std::string& path, dev_t device,
                                          std::size_t max_bytes);

}  // namespace bulkhead::os
