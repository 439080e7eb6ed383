#include "sandbox/listening.hpp"

#include <cstdio>

#include "base/descriptor.hpp"

namespace bulkhead::os {

std::vector<ino_t> sockets_listening_on(std::uint16_t port) {
  constexpr unsigned listening_state = 0x0A;
  std::vector<ino_t> found;
  for (const char* file : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const auto table = read_if_exists(file).value_or("");
    for (auto line = table.find('\n'); line != std::string::npos;
         line = table.find('\n', line + 1)) {
      unsigned local = 0;
      unsigned state = 0;
      unsigned long inode = 0;
      std::sscanf(table.substr(line, 256).c_str(), " %*d: %*[^:]:%x %*s %x %*s %*s %*s %*s %*s %lu",
                  &local, &state, &inode);
      if (local == port && state == listening_state) found.push_back(inode);
    }
  }
  return found;
}

}  // namespace bulkhead::os
