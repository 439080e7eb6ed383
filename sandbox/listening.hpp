#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace bulkhead::os {

/// The inodes of those that listen on this TCP port, in our own network namespace.
std::vector<ino_t> sockets_listening_on(std::uint16_t port);

}  // namespace bulkhead::os
