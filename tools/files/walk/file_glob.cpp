#include "tools/files/walk/file_glob.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/failure.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_brace_choices = 256;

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

}  // namespace

void file_glob::add(std::string_view text, std::string_view below_root) {
  const bool excludes = text.starts_with('!');
  add_choices(text.substr(excludes ? 1 : 0), false, excludes);
  add_choices(below_root, true, excludes);
}

void file_glob::add_choices(std::string_view text, bool is_absolute, bool excludes) {
  text = without_trailing_spaces(text);
  if (text.empty()) return;
  const bool is_anchored = text.find('/') < text.size() - 1;
  auto forms = expand_braces(text);
  if (forms.front() != text) forms.emplace_back(text);  // Names such as {{project}} exist.
  for (auto& each : forms) {
    if (each.starts_with("./")) each.erase(0, 1);
    if (is_anchored && !each.starts_with('/')) each.insert(0, "/");
    if (each.ends_with('/') && !excludes)
      each = fmt::format("{}{}**", is_anchored ? "" : "**/", each);
    (excludes ? excluded_ : included_)
        .push_back({path_pattern{each, path_pattern::typed}, is_absolute});
  }
}

template <class Test>
bool file_glob::any_choice(const choices& among, path entry, Test test) {
  return std::any_of(among.begin(), among.end(), [&](const choice& each) {
    return test(each.pattern, entry.from_root) ||
           (!each.is_absolute && entry.from_start.size() != entry.from_root.size() &&
            test(each.pattern, entry.from_start));
  });
}

bool file_glob::matches(const choices& among, path entry, bool is_folder) {
  return any_choice(among, entry, [&](const auto& pattern, auto text) {
    return pattern.matches(text, is_folder);
  });
}

bool file_glob::may_take_below(path folder) const {
  return !matches(excluded_, folder, true) &&
         (included_.empty() ||
          any_choice(included_, folder, std::mem_fn(&path_pattern::may_match_below)));
}

bool file_glob::names(path folder) const {
  return any_choice(included_, folder, std::mem_fn(&path_pattern::names));
}

}  // namespace bulkhead::files
