// `stdbuf` is no substitute for the library, since it would also slow a program's output to files.

#include "keeper/line_buffering.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {

void mark_as_keeper_pipe(int fd) {
  checked(::fcntl(fd, F_SETSIG, keeper_pipe_mark), "fcntl");
}

std::optional<std::string> find_line_buffering() {
  static const auto path =
      joined(folder_of(link_target("/proc/self/exe").value_or("/")), line_buffering_file);
  return ::access(path.c_str(), R_OK) == 0 ? std::optional{path} : std::nullopt;
}

void preload(std::vector<std::string>& env, const std::string& library) {
  if (library.find_first_of(" :") != std::string::npos) return;  // They divide the list.
  const std::string name = "LD_PRELOAD=";
  const auto list = std::find_if(env.begin(), env.end(),
                                 [&](const std::string& entry) { return entry.starts_with(name); });
  if (list == env.end()) {
    env.push_back(name + library);
  } else if (*list != name && list->find(library) == std::string::npos) {
    list->append(":").append(library);
  }
}

}  // namespace bulkhead::os
