// Any bytes as a repository's index, and as its settings.
#include "tools/files/walk/git_index.hpp"

#include <string>

#include "tests/fuzz/input.hpp"
#include "tools/files/walk/git_config.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const std::string file{input.rest()};
  int reads = 0;
  const auto read = [&](const std::string& /*name*/) {
    ++reads;
    return std::string{file};
  };

  const files::git_index index{read, 20};
  assert(!index.holds("a/b") || index.holds("a"));
  files::read_git_config(
      "/config", read,
      files::read_git_facts("/home/a/work/.git", "ref: refs/heads/topic/a", "/config", read));
  assert(reads <= 22);
  return 0;
}
