#include "base/path_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <clocale>
#include <tuple>

#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view take_name(std::string_view& path) {
  const auto name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return name;
}

bool matches_bytes(const std::string& pattern, std::string_view name) {
  return ::fnmatch(pattern.c_str(), std::string{name}.c_str(), 0) == 0;
}

bool matches_bytes_or_characters(const std::string& pattern, std::string_view name) {
  if (matches_bytes(pattern, name)) return true;
  if (first_non_ascii(name) == npos) return false;
  static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const usual = ::uselocale(utf8);
  const bool matches = matches_bytes(pattern, name);
  ::uselocale(usual);
  return matches;
}

}  // namespace

std::string_view without_trailing_spaces(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

bool path_pattern::part::matches(std::string_view name) const {
  if (form == literal) return name == text;
  if (form == suffix) return name.ends_with(std::string_view{text}.substr(1));
  if (form != typed_wildcard) return matches_bytes(text, name);
  return matches_bytes_or_characters(text, name) ||
         (name.find('[') != npos &&
          matches_bytes_or_characters(boost::replace_all_copy(text, "[", "\\["), name));
}

path_pattern::path_pattern(std::string_view text, dialect language)
    : folders_only_(text.ends_with('/')) {
  if (folders_only_) text.remove_suffix(1);
  at_any_depth_ = text.find('/') == npos;
  if (text.starts_with('/')) text.remove_prefix(1);
  while (!text.empty()) {
    const auto name = take_name(text);
    const auto last_special = name.find_last_of("*?[\\");
    auto form = language == typed ? part::typed_wildcard : part::wildcard;
    if (last_special == npos) form = part::literal;
    if (last_special == 0 && name.front() == '*') form = part::suffix;
    if (!at_any_depth_ && name.size() > 1 && name.find_first_not_of('*') == npos)
      form = part::any_folders;
    parts_.push_back({form, std::string{name}});
  }
  // A last `**` matches all that is inside a folder, but not the folder.
  if (!parts_.empty() && parts_.back().form == part::any_folders)
    parts_.push_back({part::suffix, "*"});
}

bool path_pattern::matches(std::string_view path, bool is_folder) const {
  if (parts_.empty() || (folders_only_ && !is_folder)) return false;
  if (!parts_.back().matches(os::name_in_folder(path))) return false;
  return at_any_depth_ || all_match(parts_, path);
}

bool path_pattern::may_match_below(std::string_view folder) const {
  if (at_any_depth_) return true;
  for (const auto& each : parts_) {
    if (folder.empty() || each.form == part::any_folders) return true;
    if (!each.matches(take_name(folder))) break;
  }
  return false;
}

bool path_pattern::names(std::string_view folder) const {
  for (std::size_t count = 1; count < parts_.size(); ++count) {
    if (parts_[count - 1].text == os::name_in_folder(folder) &&
        all_match(std::span{parts_}.first(count), folder)) {
      return true;
    }
  }
  return false;
}

bool path_pattern::all_match(std::span<const part> parts, std::string_view path) {
  // On a mismatch, the last `**` takes one more name. No earlier one ever needs to.
  std::size_t next = 0;
  std::optional<std::pair<std::size_t, std::string_view>> retry;
  while (!path.empty()) {
    if (next < parts.size() && parts[next].form == part::any_folders) {
      retry = {++next, path};
    } else if (next < parts.size() && parts[next].matches(take_name(path))) {
      ++next;
    } else if (retry) {
      take_name(retry->second);
      std::tie(next, path) = *retry;
    } else {
      return false;
    }
  }
  return next == parts.size();
}

ignore_rules::ignore_rules(std::string_view file) {
  for (file = without_bom(file); !file.empty();) {
    auto line = without_trailing_spaces(take_line(file));
    if (line.empty() || line.starts_with('#')) continue;
    const bool negated = line.starts_with('!');
    newest_first_.push_back({path_pattern{line.substr(negated ? 1 : 0)}, !negated});
  }
  std::reverse(newest_first_.begin(), newest_first_.end());
}

std::optional<bool> ignore_rules::ignores(std::string_view path, bool is_folder) const {
  for (const auto& [pattern, decision] : newest_first_) {
    if (pattern.matches(path, is_folder)) return decision;
  }
  return std::nullopt;
}

}  // namespace bulkhead::files
