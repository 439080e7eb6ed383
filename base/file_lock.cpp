#include "base/file_lock.hpp"

#include <sys/file.h>
#include <unistd.h>

namespace bulkhead::os {
namespace {

descriptor open_locked(const std::string& path, int flags, if_busy choice) {
  auto file = open_file(path, flags);
  const int operation = LOCK_EX | (choice == if_busy::fail ? LOCK_NB : 0);
  checked(TEMP_FAILURE_RETRY(::flock(file.get(), operation)), path);
  return file;
}

}  // namespace

descriptor lock_file(const std::string& path, if_busy choice) {
  return open_locked(path, O_RDWR | O_CREAT, choice);
}

descriptor lock_folder(const std::string& path) {
  return open_locked(path, O_RDONLY | O_DIRECTORY, if_busy::wait);
}

}  // namespace bulkhead::os
