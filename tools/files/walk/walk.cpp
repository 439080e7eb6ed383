#include "tools/files/walk/walk.hpp"

#include <fcntl.h>

#include <algorithm>

#include "tools/files/disk/listing_cache.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t max_named_folders = 8;

std::string_view relative_to(std::string_view path, std::string_view folder) {
  return path.substr(std::min(folder.empty() ? 0 : folder.size() + 1, path.size()));
}

}  // namespace

void skip_tally::add(const entry& skipped) {
  ++counts.at(static_cast<std::size_t>(skipped.skipped.value()));
  if (skipped.type == os::entry_type::directory && folders.size() < max_named_folders) {
    folders.push_back(skipped.path);
  }
}

walk::walk(const os::rooted_path& start, walk_options options, std::string from,
           std::stop_token stop)
    : root_(start.root),
      start_(start.path),
      options_(std::move(options)),
      rules_(root_, options_.heavy_folders, options_.git, stop),
      from_(std::move(from)),
      stop_(std::move(stop)) {
  os::forget_idle_listings();
  const auto status = start.status();
  if (S_ISDIR(status.st_mode)) {
    enter(start_, options_.include_ignored ? skip_rules::scope{} : rules_.above(start_));
  } else {
    os::require_regular(status, start.shown());
    lone_file_ = entry{start_, os::entry_type::file, 1, {}, options_.glob.takes({start_, start_})};
  }
}

std::optional<entry> walk::next() {
  while (!levels_.empty()) {
    auto& current = levels_.back();
    const auto& entries = current.listed->entries;
    if (current.taken == entries.size()) {
      if (current.listed->has_more) {
        list(current, entries.back().name + '\x01');
      } else {
        levels_.pop_back();
      }
      continue;
    }
    const auto& listed = entries[current.taken++];
    entry found{os::joined(current.folder, listed.name), listed.type, levels_.size()};
    // A linked work tree has a file in place of the folder, and git does not list that either.
    const bool is_git_pointer = listed.name == ".git" && listed.type == os::entry_type::file;
    if (root_.is_private(found.path) || (is_git_pointer && !options_.include_ignored)) continue;
    visit(found, current.scope);
    if (!was_given(found)) return found;
  }
  return std::exchange(lone_file_, {});
}

void walk::visit(entry& found, const skip_rules::scope& within) {
  const auto& glob = options_.glob;
  const file_glob::path path{found.path, relative_to(found.path, start_)};
  const bool is_folder = found.type == os::entry_type::directory;
  found.fits_glob = is_folder ? glob.may_take_below(path) : glob.takes(path);
  if (!found.fits_glob) return;

  const auto [is_heavy, is_ignored] = options_.include_ignored
                                          ? skip_rules::decision{}
                                          : rules_.judge(found.path, is_folder, within);
  bool is_exempt = false;
  if (is_heavy || is_ignored) {
    // A folder that is entered only for what it tracks gives nothing else, whatever the glob.
    if (!within.is_ignored && is_asked_for(path, is_folder, is_heavy)) {
      is_exempt = is_ignored || !rules_.is_tracked(found.path, within);
    } else if (!was_given(found) && !rules_.is_tracked(found.path, within)) {
      // Callers look at their time between entries, so the way back to a cursor reads no index.
      found.skipped = is_heavy ? skip_reason::heavy : skip_reason::ignored;
    }
  }
  if (!is_folder || found.skipped || found.depth >= options_.max_depth) return;
  auto inner = within;
  inner.is_ignored = is_ignored;
  try {
    enter(found.path, is_exempt ? within.exempted() : inner);
  } catch (const std::system_error&) {
    found.skipped = skip_reason::unreadable;
  }
}

bool walk::is_asked_for(file_glob::path path, bool is_folder, bool is_heavy) const {
  const auto& glob = options_.glob;
  return (is_folder && glob.names(path)) || (!is_heavy && glob.asks_for(path, is_folder));
}

bool walk::was_given(const entry& found) const {
  return found.path != from_ && os::is_within(from_, found.path);
}

void walk::list(level& into, std::string_view from) const {
  into.listed = os::cached_listing(root_.open(into.folder, O_RDONLY | O_DIRECTORY).get(), from,
                                   options_.listed_at_once, stop_);
  const auto& entries = into.listed->entries;
  const auto first = std::partition_point(entries.begin(), entries.end(),
                                          [&](const auto& each) { return each.name < from; });
  into.taken = static_cast<std::size_t>(first - entries.begin());
}

void walk::enter(const std::string& folder, skip_rules::scope outer) {
  const auto rest = os::is_within(from_, folder) ? relative_to(from_, folder) : "";
  level inner{folder};
  list(inner, rest.substr(0, rest.find('/')));
  if (!options_.include_ignored) {
    inner.scope =
        rules_.inside(folder, std::move(outer), inner.listed->has_git, inner.listed->has_gitignore);
  }
  levels_.push_back(std::move(inner));
}

}  // namespace bulkhead::files
