#include "changes/file_state.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "base/record.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

std::string_view take_word(std::string_view& text) {
  const auto word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

template <class Number>
void take_number(std::string_view& text, Number& target) {
  const auto word = take_word(text);
  if (std::from_chars(word.begin(), word.end(), target).ec != std::errc{})
    throw os::record::malformed{"a file's state lacks a number"};
}

bool have_same_sample(std::string_view one, std::string_view other) {
  return one.empty() || other.empty() ||
         one.substr(0, digest_letters) == other.substr(0, digest_letters);
}

}  // namespace

file_state file_state::of(const struct stat& status) {
  // Unsigned, since a time can be set to anything.
  const auto time = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                    static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  const bool is_file = S_ISREG(status.st_mode);
  return {.mode = status.st_mode,
          .size = is_file ? static_cast<std::uint64_t>(status.st_size) : 0,
          .modified_ns = is_file ? static_cast<std::int64_t>(time) : 0,
          .inode = status.st_ino ^ (status.st_dev << 44),
          .names = is_file ? status.st_nlink : 0};
}

std::string file_state::encode() const {
  if (!exists()) return {};
  std::string text;
  const auto add = [&](auto... numbers) { ((text += std::to_string(numbers), text += ' '), ...); };
  add(mode, size, modified_ns, same_as_ns, inode, names, has_other_writer, start);
  return text.append(anchor).append(" ").append(staged).append(" ").append(content);
}

file_state file_state::decode(std::string_view text) {
  file_state state;
  if (text.empty()) return state;
  const auto take = [&](auto&... numbers) { (take_number(text, numbers), ...); };
  take(state.mode, state.size, state.modified_ns, state.same_as_ns, state.inode, state.names,
       state.has_other_writer, state.start);
  if (state.start > state.size) throw os::record::malformed{"a file's state starts past its end"};
  state.anchor = take_word(text);
  state.staged = take_word(text);
  state.content = text;
  return state;
}

bool have_same_content(const file_state& one, const file_state& other) {
  if (one.type() != other.type() || one.size != other.size) return false;
  if (!one.is_file()) return one.content == other.content;
  const bool are_comparable = one.start == other.start;
  if (are_comparable && one.has_digest() && other.has_digest()) return one.content == other.content;
  if (are_comparable && !have_same_sample(one.content, other.content)) return false;
  const auto stands_for = [](const file_state& later, const file_state& earlier) {
    return later.same_as_ns != 0 && later.same_as_ns == earlier.modified_ns;
  };
  return one.modified_ns == other.modified_ns || stands_for(one, other) || stands_for(other, one);
}

timespec timespec_of(std::int64_t time_ns) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds{time_ns});
  return {seconds.count(), (std::chrono::nanoseconds{time_ns} - seconds).count()};
}

std::int64_t now_ns() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

}  // namespace bulkhead::changes
