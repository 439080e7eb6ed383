#include "base/file_lock.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/path.hpp"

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

bool lock_unless(int file, holders allowed, const std::function<bool()>& gives_up) {
  constexpr std::chrono::microseconds longest_pause{10'000};
  const int operation = LOCK_NB | (allowed == holders::one ? LOCK_EX : LOCK_SH);
  for (std::chrono::microseconds pause{100}; ::flock(file, operation) != 0;
       pause = std::min(pause * 2, longest_pause)) {
    if (errno != EWOULDBLOCK) throw_errno(link_target(path_of(file)).value_or("flock"));
    if (gives_up()) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace bulkhead::os
