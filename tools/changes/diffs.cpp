#include "tools/changes/diffs.hpp"

#include <fmt/format.h>

#include <system_error>

#include "base/lines.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "changes/text.hpp"
#include "changes/undo/version.hpp"
#include "tools/changes/change_view.hpp"

namespace bulkhead {
namespace {

using changes::file_state;

/// The roots or the sandbox may have been narrowed since.
bool may_be_read(const std::string& path, const changes::store& kept, const workspace& place) try {
  const auto entry = place.roots.locate(os::shown_name(kept.files.root_of(path)));
  return kept.files.covers(path) &&
         !entry.root.is_private(os::below(path, entry.root.absolute("")));
} catch (const std::exception&) {
  return false;
}

/// Most new files have no copy for as long as they stay as they are.
std::optional<std::string> text_of(const file_state& state, const std::string& path,
                                   const changes::store& kept) try {
  if (!state.is_file()) return state.content;
  if (auto bytes = changes::kept_bytes(kept, state)) return bytes;
  const auto found = path.empty() ? changes::found_entry{} : kept.files.find(path);
  if (!found.state.is_file()) return std::nullopt;
  auto bytes = os::read_at(found.open(O_RDONLY).get(), state.start, state.length());
  return changes::digest_of(bytes) == state.content ? std::optional{bytes} : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

std::string name_of(const std::string& path, const workspace& place) {
  const auto shown = printable(shown_path(path, place));
  return shown.substr(shown.starts_with('/') ? 1 : 0);
}

bool is_known(const file_state& state) {
  return state.modified_ns != changes::changed_by_another.modified_ns ||
         state.mode != changes::changed_by_another.mode;
}

std::string mode_lines(const changes::edit& made) {
  const auto& [before, after] = made;
  const auto for_git = [](const file_state& state) {
    return state.is_link() ? state.type() : state.mode;
  };
  if (!before.exists()) return fmt::format("new file mode {:06o}\n", for_git(after));
  if (!after.exists()) return fmt::format("deleted file mode {:06o}\n", for_git(before));
  if (before.mode == after.mode) return {};
  return fmt::format("old mode {:06o}\nnew mode {:06o}\n", before.mode, after.mode);
}

std::string content_lines(const changes::edit& made, const changes::effect& whole,
                          const std::string& names, const changes::store& kept,
                          const workspace& place) {
  const auto& [before, after] = made;
  if (made.leaves_content() || whole.is_folder()) return {};
  const auto why_not = [&](std::string_view cause) {
    return fmt::format("Not shown, since {}: {} bytes became {}\n", cause, made.before.size,
                       made.after.size);
  };
  if (!may_be_read(whole.name(), kept, place)) return why_not("it is out of reach now");
  if (!before.is_small() || !after.is_small()) return why_not("it is large");
  const auto old_text = text_of(before, {}, kept);
  const auto new_text = text_of(after, whole.path, kept);
  if (files::is_binary(old_text.value_or("")) || files::is_binary(new_text.value_or("")))
    return why_not("it is binary");
  if (!old_text || !new_text) return why_not("no copy is kept");
  if (changes::has_too_many_lines(*old_text) || changes::has_too_many_lines(*new_text))
    return why_not(fmt::format("it has over {} lines", changes::max_compared_lines));
  // Before the diff, which could cut a secret of several lines in two.
  const auto hunks =
      changes::hunks_between(place.secrets.apply(*old_text), place.secrets.apply(*new_text));
  if (hunks.empty()) return {};
  const auto lead = after.start > 0 ? fmt::format("Lines count from byte {}\n", after.start) : "";
  return lead + names + hunks;
}

}  // namespace

std::string diff_of(const changes::row& shown, const changes::store& kept, const workspace& place) {
  std::string diff;
  for (const auto* whole : shown.effects) {
    const auto new_name = name_of(whole->name(), place);
    const auto old_name = whole->is_moved ? name_of(whole->origin, place) : new_name;
    auto moves = old_name == new_name
                     ? ""
                     : fmt::format("rename from {}\nrename to {}\n", old_name, new_name);
    for (const auto& each : whole->edits) {
      if (moves.empty() && whole->is_folder() && each.before.type() != each.after.type()) continue;
      // A tab tells `patch` where a name with a space ends.
      const auto side = [](const char* prefix, const std::string& name, const file_state& state) {
        return !state.exists() ? "/dev/null"
                               : prefix + name + (name.find(' ') == std::string::npos ? "" : "\t");
      };
      const auto names = fmt::format("--- {}\n+++ {}\n", side("a/", old_name, each.before),
                                     side("b/", new_name, each.after));
      const auto body = is_known(each.after)
                            ? mode_lines(each) + std::exchange(moves, {}) +
                                  content_lines(each, *whole, names, kept, place)
                            : std::exchange(moves, {}) +
                                  "Not shown, since another program has changed it as well\n";
      if (!body.empty()) diff += fmt::format("diff --git a/{} b/{}\n{}", old_name, new_name, body);
    }
  }
  return diff;
}

}  // namespace bulkhead
