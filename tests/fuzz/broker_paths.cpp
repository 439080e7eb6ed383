// A command's path must lead the broker where it would lead the kernel, or fail as it would.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "app/temporary_folder.hpp"
#include "base/path.hpp"
#include "sandbox/calls/caller.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

namespace fs = std::filesystem;

struct maze {
  maze() {
    fs::create_directories(root / "d/d");
    std::ofstream{root / "f"} << "a file";
    for (const auto& [name, target] :
         std::initializer_list<std::pair<const char*, fs::path>>{{"a", root / "d"},
                                                                 {"dd", "d/d"},
                                                                 {"ff", "f/"},
                                                                 {"q", "d/"},
                                                                 {"l", "f"},
                                                                 {"n", "absent"},
                                                                 {"nn", "nn"},
                                                                 {"h", "."},
                                                                 {"d/q", ".."},
                                                                 {"d/d/l", "../q/l"}})
      fs::create_symlink(target, root / name);
    folder = os::open_file(root, O_PATH);
  }

  cli::temporary_folder top{cli::system_temporary_folder()};
  fs::path root = top.path() / "root";
  os::descriptor folder;
};

/// An inode, or the negative of an error.
using destination = std::int64_t;

destination by_kernel(int folder, const std::string& path, os::final_link last) {
  struct stat status {};
  const int flags = last == os::final_link::keep ? AT_SYMLINK_NOFOLLOW : 0;
  if (::fstatat(folder, path.c_str(), &status, flags) != 0) return -errno;
  return static_cast<destination>(status.st_ino);
}

destination by_broker(int folder, const std::string& path, os::final_link last) try {
  seccomp_notif call{.pid = static_cast<std::uint32_t>(::getpid())};
  call.data.args[0] = reinterpret_cast<std::uintptr_t>(path.c_str());
  const os::caller from{call};
  const auto found = from.locate(folder, from.text(0), last);
  const auto inode = static_cast<destination>(found.existing().status.st_ino);
  // The guard decides by this name.
  assert(by_kernel(AT_FDCWD, found.path, os::final_link::keep) == inode);
  const std::string above{os::folder_of(found.path)};
  assert(above.empty() || os::real_path(above) == above);
  return inode;
} catch (const std::system_error& error) {
  return -error.code().value();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const maze place;
  fuzz_input input{data, size};
  auto last = input.take_number() % 2 == 0 ? os::final_link::follow : os::final_link::keep;
  std::string path;
  for (const char each : input.rest()) {
    // With no other letters, a path that climbs out finds nothing of the machine's.
    if (std::string_view{"/.adfhlnq"}.find(each) != std::string_view::npos) path += each;
  }
  // A last slash has stat follow a link, where mkdir and unlink do not.
  if (path.ends_with('/')) last = os::final_link::follow;
  const auto found = by_broker(place.folder.get(), path, last);
  auto wanted = by_kernel(place.folder.get(), path, last);
  // A mount anywhere has the kernel begin its walk again, and it then counts the links twice.
  for (int tries = 0; wanted == -ELOOP && found != wanted && tries < 100; ++tries)
    wanted = by_kernel(place.folder.get(), path, last);
  assert(found == wanted);
  return 0;
}
