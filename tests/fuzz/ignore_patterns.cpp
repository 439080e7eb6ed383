// Any .gitignore and any glob, against any path.
#include <string>

#include "base/failure.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/files/walk/file_glob.hpp"

using namespace bulkhead;

namespace {

std::string with_crlf(std::string_view text) {
  std::string converted;
  for (const char byte : text) {
    if (byte == '\n' && !converted.ends_with('\r')) converted += '\r';
    converted += byte;
  }
  return converted;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const bool is_folder = input.take_number() % 2 == 0;
  const auto path = input.take_line();
  const std::string file{input.rest()};
  if (path.empty() || path.front() == '/' || path.back() == '/') return 0;  // No walk gives these.

  const auto is_ignored = files::ignore_rules{file}.ignores(path, is_folder);
  assert(files::ignore_rules{with_crlf(file)}.ignores(path, is_folder) == is_ignored);
  assert(files::ignore_rules{file + "\n\n# a comment\n"}.ignores(path, is_folder) == is_ignored);
  assert(files::ignore_rules{file + "\n!*"}.ignores(path, is_folder) == false);

  const std::string glob{input.take_line()};
  if (glob.empty() || glob.front() == '!') return 0;
  try {
    assert(files::file_glob{glob}.takes({path, path}) ||
           files::file_glob{'!' + glob}.takes({path, path}));
  } catch (const failure& refused) {
    assert(refused.kind == error_class::invalid_argument);
  }
  return 0;
}
