// libgit2 gets no repository, for diffs or for ignore rules: it would read one that a command
// controls, outside the sandbox.

#include "changes/text.hpp"

#include <git2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "base/lines.hpp"
#include "base/shared_library.hpp"

namespace bulkhead::changes {
namespace {

struct git_functions {
  os::shared_library library{"libgit2.so." LIBGIT2_SOVERSION,
                             "install the package libgit2-" LIBGIT2_SOVERSION};
  BULKHEAD_IMPORT(library, git_libgit2_init);
  BULKHEAD_IMPORT(library, git_merge_file);
  BULKHEAD_IMPORT(library, git_merge_file_result_free);
  BULKHEAD_IMPORT(library, git_diff_buffers);

  git_functions() {
    if (git_libgit2_init() < 0) throw std::runtime_error{"libgit2 did not start"};
  }
};

const git_functions& git() {
  static const git_functions loaded;
  return loaded;
}

git_merge_file_input input_of(std::string_view text) {
  return {.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = text.data(), .size = text.size()};
}

int add_hunk(const git_diff_delta* /*file*/, const git_diff_hunk* hunk, void* text) {
  static_cast<std::string*>(text)->append(hunk->header, hunk->header_len);
  return 0;
}

int add_line(const git_diff_delta* /*file*/, const git_diff_hunk* /*hunk*/,
             const git_diff_line* line, void* text) {
  auto& hunks = *static_cast<std::string*>(text);
  // The others say that a line has no end, in words of their own.
  if (std::string_view{" +-"}.find(line->origin) != std::string_view::npos) hunks += line->origin;
  hunks.append(line->content, line->content_len);
  return 0;
}

}  // namespace

bool has_too_many_lines(std::string_view text) {
  return files::count_line_ends(text) > max_compared_lines;
}

std::optional<std::string> merged(std::string_view base, std::string_view one,
                                  std::string_view other) {
  if (std::ranges::any_of(std::array{base, one, other}, has_too_many_lines)) return std::nullopt;
  const std::array sides{input_of(base), input_of(one), input_of(other)};
  git_merge_file_result result{};
  if (git().git_merge_file(&result, &sides[0], &sides[1], &sides[2], nullptr) != 0)
    throw std::runtime_error{"libgit2 could not merge a file"};
  const std::unique_ptr<git_merge_file_result, void (*)(git_merge_file_result*)> owner{
      &result, git().git_merge_file_result_free};
  if (result.automergeable == 0) return std::nullopt;
  return result.len == 0 ? std::string{} : std::string{result.ptr, result.len};
}

std::string hunks_between(std::string_view before, std::string_view after) {
  constexpr std::uint32_t context_lines = 3;
  const git_diff_options options{.version = GIT_DIFF_OPTIONS_VERSION,
                                 .flags = GIT_DIFF_FORCE_TEXT,
                                 .context_lines = context_lines};
  std::string hunks;
  if (git().git_diff_buffers(before.data(), before.size(), nullptr, after.data(), after.size(),
                             nullptr, &options, nullptr, nullptr, add_hunk, add_line, &hunks) != 0)
    throw std::runtime_error{"libgit2 could not compare two files"};
  return hunks;
}

}  // namespace bulkhead::changes
