#include "tools/files/search_query.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "tools/files/disk/sandbox_reach.hpp"
#include "tools/files/file_request.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds time_for_total{500};
constexpr std::size_t max_counted_files = 100'000;

using rooted_glob = search_query::rooted_glob;

/// Empty unless the glob is an absolute path that leads into a root.
std::optional<rooted_glob> locate_glob(std::string_view glob, const workspace& place) try {
  if (glob.starts_with('!')) glob.remove_prefix(1);
  if (!glob.starts_with('/') && !glob.starts_with("~/")) return std::nullopt;
  const auto plain_bytes = glob.rfind('/', glob.find_first_of("*?{")) + 1;
  const auto folder = place.roots.locate(glob.substr(0, plain_bytes));
  // The system's /lib can be read too, but /lib/** means the project's.
  if (place.sandbox &&
      !os::sandbox_reach{*place.sandbox, place.settings.profile.runs_commands}.access().shows(
          folder.root.absolute(folder.path)))
    return std::nullopt;
  return rooted_glob{os::shown_name(folder.root.for_commands("")),
                     fmt::format("/{}{}{}", folder.path, folder.path.empty() ? "" : "/",
                                 os::path_meant(glob.substr(plain_bytes), "~"))};
} catch (const failure&) {
  return std::nullopt;  // Then, as in a .gitignore, the slash stands for the root.
}

std::vector<std::string> one_and_more(const arguments& given, const char* one, const char* more) {
  auto all = given.text_list(more);
  all.insert(all.begin(), given.text(one).value_or(""));
  std::erase(all, "");
  return all;
}

bool lies_in(const os::rooted_path& inner, const os::rooted_path& outer) {
  return os::is_within(inner.root.absolute(inner.path), outer.root.absolute(outer.path));
}

/// A place inside another is searched by itself, since the outer walk may skip it.
void leave_to_inner_starts(files::search_page& page, const os::rooted_path& start,
                           const std::vector<os::rooted_path>& starts) {
  for (const auto& inner : starts) {
    if (&inner == &start || !lies_in(inner, start)) continue;
    std::erase_if(page.hits,
                  [&](const auto& hit) { return os::is_within(hit.path, inner.shown()); });
  }
}

void append(files::search_page& all, files::search_page more) {
  std::ranges::move(more.hits, std::back_inserter(all.hits));
  std::ranges::transform(all.skipped.counts, more.skipped.counts, all.skipped.counts.begin(),
                         std::plus{});
  std::ranges::move(more.skipped.folders, std::back_inserter(all.skipped.folders));
  all.glob_took_a_file |= more.glob_took_a_file;
  using page = files::search_page;
  for (const auto doubt : {&page::other_encoding, &page::split_line, &page::cr_line_ends,
                           &page::too_large, &page::near_miss}) {
    if (!(all.*doubt)) all.*doubt = std::move(more.*doubt);
  }
  all.cut = std::move(more.cut);
}

}  // namespace

search_query::search_query(const arguments& given, const workspace& place)
    : globs_(one_and_more(given, "glob", "globs")) {
  const auto written = given.text("pattern").value_or("");
  const files::pattern_options options{given.flag("literal"), given.flag("ignore_case")};
  if (!written.empty() && given.flag("multiline")) {
    asked_.spans = &spans_.emplace(written, options);
  } else if (!written.empty()) {
    asked_.pattern = &pattern_.emplace(written, options, "pattern");
  }
  asked_.lines = {.first_only = given.flag("files_only"), .secrets = place.secrets};
  asked_.lines.only_counts = has_pattern() && !asked_.lines.first_only && given.flag("count");
  if (gives_lines()) asked_.lines.context = given.size("context", 0, max_search_context);
  asked_.walk = walk_options_from(given, place);

  auto paths = one_and_more(given, "path", "paths");
  for (const auto& each : globs_) absolute_globs_.push_back(locate_glob(each, place));
  if (paths.empty()) {
    const bool is_named = has_glob() && absolute_globs_.front() && !globs_.front().starts_with('!');
    paths = {is_named ? absolute_globs_.front()->root : ""};
  }
  for (const auto& each : paths) {
    auto next = place.roots.locate(each);
    if (std::ranges::count(starts_, next.shown(), &os::rooted_path::shown) == 0)
      starts_.push_back(std::move(next));
  }
  std::string places;
  for (const auto& each : starts_) places += each.shown() + '\n';
  pages_.emplace("fs_search", places, written, fmt::to_string(fmt::join(globs_, "\n")),
                 options.literal, options.ignore_case, spans_.has_value(), asked_.lines.first_only,
                 only_counts(), asked_.lines.context, asked_.walk.include_ignored);
}

files::search_page search_query::find(files::search_request asked,
                                      std::optional<files::cursor> from,
                                      files::allowance& left) const {
  const std::size_t first = from ? from->numbers.back() : 0;
  if (from) from->numbers.pop_back();
  files::search_page all;
  for (auto index = first; index < starts_.size() && !all.cut; ++index) {
    const auto& start = starts_[index];
    asked.walk.glob = files::file_glob{""};
    for (std::size_t number = 0; const auto& glob : globs_) {
      const auto& absolute = absolute_globs_[number++];
      const bool is_here =
          absolute && absolute->root == os::shown_name(start.root.for_commands(""));
      asked.walk.glob.add(os::path_meant(glob, "~"), is_here ? absolute->below_root : "");
    }
    auto page = files::search(start, asked, std::exchange(from, {}), left);
    leave_to_inner_starts(page, start, starts_);
    index == 0 ? void(all = std::move(page)) : append(all, std::move(page));
    if (all.cut) all.cut->next.numbers.push_back(index);
  }
  return all;
}

search_query::total search_query::total::of(const files::search_page& page) {
  total sum{.files = page.hits.size(), .is_whole = !page.cut};
  for (const auto& each : page.hits) sum.matches += std::max<std::uint64_t>(each.count, 1);
  return sum;
}

search_query::total search_query::count_all(const files::allowance& left) const {
  auto asked = asked_;
  asked.lines.only_counts = has_pattern() && !asked.lines.first_only;
  asked.lines.context = 0;
  files::allowance moment{{max_counted_files, left.limits().scanned, SIZE_MAX / 2,
                           std::min(time_for_total, left.limits().time)},
                          left.stop()};
  return total::of(find(std::move(asked), {}, moment));
}

}  // namespace bulkhead
