// The library that line_buffering.hpp describes. It is loaded into other people's programs, so it
// uses only the oldest parts of the C library.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "keeper/line_buffering.hpp"

namespace {

[[gnu::constructor]] void buffer_by_line() {
  const int earlier_errno = errno;
  const bool feeds_keeper = ::fcntl(STDOUT_FILENO, F_GETSIG) == bulkhead::os::keeper_pipe_mark;
  errno = earlier_errno;
  const bool is_under_stdbuf = std::getenv("_STDBUF_O") != nullptr;
  // It prints only at its end, and with -o puts a file in the place of stdout.
  const bool is_sort = std::strcmp(program_invocation_short_name, "sort") == 0;
  // A block that fits takes one write. The end of one that does not takes a write for each line.
  static std::array<char, 131072> buffer;
  if (feeds_keeper && !is_under_stdbuf && !is_sort)
    std::setvbuf(stdout, buffer.data(), _IOLBF, buffer.size());
}

}  // namespace

/// AddressSanitizer would refuse to start after a preloaded library, lest that replace `malloc`.
extern "C" const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
