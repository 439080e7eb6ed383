#include "tools/files/disk/listing.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

constexpr auto by_name = [](const listed_entry& a, const listed_entry& b) {
  return a.name < b.name;
};

entry_type type_in(int folder, const dirent64& entry) {
  if (entry.d_type != DT_UNKNOWN) return type_of(static_cast<mode_t>(DTTOIF(entry.d_type)));
  struct stat status {};
  ::fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW);
  return type_of(status.st_mode);
}

void keep_first(listing& found, std::size_t limit) {
  auto& entries = found.entries;
  if (entries.size() <= limit) return;
  std::nth_element(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(limit),
                   entries.end(), by_name);
  entries.resize(limit);
  found.has_more = true;
}

}  // namespace

entry_type type_of(mode_t mode) {
  if (S_ISREG(mode)) return entry_type::file;
  if (S_ISDIR(mode)) return entry_type::directory;
  return S_ISLNK(mode) ? entry_type::symlink : entry_type::other;
}

std::string_view name_of(entry_type type) {
  constexpr std::array names{"file", "directory", "symlink", "other"};
  return names.at(static_cast<std::size_t>(type));
}

listing list_folder(int folder, std::string_view from, std::size_t limit,
                    const std::stop_token& stop) {
  listing found;
  alignas(dirent64) std::array<char, 32768>
      buffer;  // readdir costs two more system calls a folder.
  while (const auto size = checked(::getdents64(folder, buffer.data(), buffer.size()), "readdir")) {
    if (stop.stop_requested()) throw std::system_error{ECANCELED, std::generic_category()};
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(at);
      at += entry.d_reclen;
      const std::string_view name = entry.d_name;
      found.has_git |= name == ".git";
      found.has_gitignore |= name == ".gitignore";
      if (name == "." || name == ".." || name < from) continue;
      if (found.entries.size() == 2 * limit) keep_first(found, limit);
      found.entries.push_back({std::string{name}, type_in(folder, entry)});
    }
  }
  keep_first(found, limit);
  std::sort(found.entries.begin(), found.entries.end(), by_name);
  return found;
}

}  // namespace bulkhead::os
