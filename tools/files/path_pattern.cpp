#include "tools/files/path_pattern.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <tuple>

#include "messages/failure.hpp"
#include "messages/utf8.hpp"
#include "os/path.hpp"
#include "tools/files/lines.hpp"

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

std::vector<std::string> expand_braces(std::string_view glob) {
  std::vector<std::string> expanded;
  for (std::vector<std::string> pending{std::string{glob}}; !pending.empty();) {
    const auto text = std::move(pending.back());
    pending.pop_back();
    const auto close = text.find('}', text.find('{'));
    const auto open = text.rfind('{', close);
    if (close == npos || (open > 0 && text[open - 1] == '\\')) {
      expanded.push_back(text);
      continue;
    }
    for (auto at = open; at < close;) {
      const auto end = std::min(text.find(',', at + 1), close);
      pending.push_back(text.substr(0, open) + text.substr(at + 1, end - at - 1) +
                        text.substr(close + 1));
      at = end;
    }
    if (expanded.size() + pending.size() > max_brace_choices) {
      throw failure{
          error_class::invalid_argument,
          fmt::format("The braces in `glob` make more than {} patterns.", max_brace_choices)};
    }
  }
  return expanded;
}

}  // namespace

bool path_pattern::part::matches(std::string_view name) const {
  if (form == literal) return name == text;
  if (form == suffix) return name.ends_with(std::string_view{text}.substr(1));
  return ::fnmatch(text.c_str(), std::string{name}.c_str(), 0) == 0;
}

path_pattern::path_pattern(std::string_view text) : folders_only_(text.ends_with('/')) {
  if (folders_only_) text.remove_suffix(1);
  at_any_depth_ = text.find('/') == npos;
  if (text.starts_with('/')) text.remove_prefix(1);
  while (!text.empty()) {
    const auto name = take_name(text);
    const auto last_special = name.find_last_of("*?[\\");
    auto form = last_special == npos ? part::literal : part::wildcard;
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
  if (at_any_depth_) return true;

  // On a mismatch, the last `**` takes one more name. No earlier one ever needs to.
  std::size_t next = 0;
  std::optional<std::pair<std::size_t, std::string_view>> retry;
  while (!path.empty()) {
    if (next < parts_.size() && parts_[next].form == part::any_folders) {
      retry = {++next, path};
    } else if (next < parts_.size() && parts_[next].matches(take_name(path))) {
      ++next;
    } else if (retry) {
      take_name(retry->second);
      std::tie(next, path) = *retry;
    } else {
      return false;
    }
  }
  return next == parts_.size();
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
  for (const auto& [pattern, verdict] : newest_first_) {
    if (pattern.matches(path, is_folder)) return verdict;
  }
  return std::nullopt;
}

file_glob::file_glob(std::string_view text) : excludes_(text.empty() || text.starts_with('!')) {
  if (text.starts_with('!')) text.remove_prefix(1);
  for (auto& choice : expand_braces(text)) {
    if (choice.starts_with("./")) choice.erase(0, 1);
    if (choice.ends_with('/'))
      choice = fmt::format("{}{}**", choice.find('/') + 1 == choice.size() ? "**/" : "", choice);
    choices_.emplace_back(choice);
  }
}

bool file_glob::takes(std::string_view from_root, std::string_view from_start) const {
  return excludes_ != std::any_of(choices_.begin(), choices_.end(), [&](const auto& choice) {
           return choice.matches(from_start, false) || choice.matches(from_root, false);
         });
}

}  // namespace bulkhead::files
