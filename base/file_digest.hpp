#pragma once

#include "base/descriptor.hpp"
#include "base/digest.hpp"

namespace bulkhead::os {

/// Of the whole file, in constant memory.
inline std::string sha256_of(int fd) {
  sha256_stream digest;
  std::string block(std::size_t{1} << 18, '\0');
  for (std::size_t offset = 0, size = 0; (size = read_into(fd, offset, block)) > 0; offset += size)
    digest.add({block.data(), size});
  return digest.finish();
}

}  // namespace bulkhead::os
