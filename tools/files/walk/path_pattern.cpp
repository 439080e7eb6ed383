#include "tools/files/walk/path_pattern.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <clocale>
#include <functional>
#include <tuple>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "tools/files/text/lines.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_brace_choices = 256;

std::string_view take_name(std::string_view& path) {
  const auto name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return name;
}

std::string_view without_trailing_spaces(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

/// Where the first braces to close have their `{`, their commas and their `}`. Empty if none do.
std::vector<std::size_t> innermost_braces(std::string_view glob) {
  std::vector<std::size_t> marks;
  for (std::size_t at = 0; at < glob.size(); ++at) {
    if (glob[at] == '\\') {
      ++at;
    } else if (const auto end = glob[at] == '[' ? glob.find(']', at + 2) : npos; end != npos) {
      at = end;
    } else if (glob[at] == '{') {
      marks = {at};
    } else if (!marks.empty() && (glob[at] == ',' || glob[at] == '}')) {
      marks.push_back(at);
      if (glob[at] == '}') return marks;
    }
  }
  return {};
}

std::vector<std::string> expand_braces(std::string_view glob) {
  std::vector<std::string> expanded;
  for (std::vector<std::string> pending{std::string{glob}}; !pending.empty();) {
    const auto text = std::move(pending.back());
    pending.pop_back();
    const auto marks = innermost_braces(text);
    if (marks.empty()) expanded.push_back(text);
    for (std::size_t next = 1; next < marks.size(); ++next) {
      const auto start = marks[next - 1] + 1;
      pending.push_back(text.substr(0, marks.front()) + text.substr(start, marks[next] - start) +
                        text.substr(marks.back() + 1));
    }
    if (expanded.size() + pending.size() > max_brace_choices) {
      throw failure{
          error_class::invalid_argument,
          fmt::format("The braces in `glob` make more than {} patterns.", max_brace_choices)};
    }
  }
  return expanded;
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

file_glob::file_glob(std::string_view text, std::string_view below_root)
    : excludes_(text.empty() || text.starts_with('!')) {
  add_choices(text.substr(text.starts_with('!') ? 1 : 0), false);
  add_choices(below_root, true);
}

void file_glob::add_choices(std::string_view text, bool is_absolute) {
  text = without_trailing_spaces(text);
  if (text.empty()) return;
  const bool is_anchored = text.find('/') < text.size() - 1;
  auto choices = expand_braces(text);
  if (choices.front() != text) choices.emplace_back(text);  // Names such as {{project}} exist.
  for (auto& each : choices) {
    if (each.starts_with("./")) each.erase(0, 1);
    if (is_anchored && !each.starts_with('/')) each.insert(0, "/");
    if (each.ends_with('/') && !excludes_)
      each = fmt::format("{}{}**", is_anchored ? "" : "**/", each);
    choices_.push_back({path_pattern{each, path_pattern::typed}, is_absolute});
  }
}

template <class Test>
bool file_glob::any_choice(path entry, Test test) const {
  return std::any_of(choices_.begin(), choices_.end(), [&](const choice& each) {
    return test(each.pattern, entry.from_root) ||
           (!each.is_absolute && entry.from_start.size() != entry.from_root.size() &&
            test(each.pattern, entry.from_start));
  });
}

bool file_glob::matches(path entry, bool is_folder) const {
  return any_choice(
      entry, [&](const auto& pattern, auto text) { return pattern.matches(text, is_folder); });
}

bool file_glob::may_take_below(path folder) const {
  if (excludes_) return !matches(folder, true);
  return any_choice(folder, std::mem_fn(&path_pattern::may_match_below));
}

bool file_glob::names(path folder) const {
  return !excludes_ && any_choice(folder, std::mem_fn(&path_pattern::names));
}

}  // namespace bulkhead::files
