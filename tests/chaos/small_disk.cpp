#include "chaos/small_disk.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace bulkhead::testing {

small_disk::small_disk(const server& mcp, const scratch& place)
    : fillers_(fmt::format("/proc/{}/root{}/fillers", mcp.pid(), place.state.string())) {
  // Never the machine's own disk.
  if (fs::space(fillers_.parent_path()).capacity > 64U << 20)
    throw std::runtime_error{"not mounted"};
}

void small_disk::fill(std::size_t bytes_left) const {
  fs::create_directory(fillers_);
  const auto file = fillers_ / "bytes";
  write_file(file, std::string(fs::space(fillers_).capacity, 'x'));
  fs::resize_file(file, fs::file_size(file) - bytes_left);
}

void small_disk::use_up_inodes() const {
  fs::create_directory(fillers_);
  for (int name = 0; ::mkdir((fillers_ / std::to_string(name)).c_str(), 0700) == 0; ++name) {
  }
}

}  // namespace bulkhead::testing
