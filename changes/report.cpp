#include "changes/report.hpp"

#include <algorithm>
#include <map>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

using os::record;
using row_map = std::map<std::string, row>;

constexpr std::size_t max_first_rows = 5;
constexpr std::size_t max_first_paths = 20;

void add_single(row_map& rows, row next, const effect* source, reliance relies_on) {
  const auto [place, is_new] = rows.try_emplace(next.path, next);
  auto& merged = place->second;
  if (!is_new) {
    merged.kind = change_kind::modified;
    if (next.kind == change_kind::created) merged.is_folder = next.is_folder;
    merged.from += next.from;
    merged.to += next.to;
  }
  merged.relies_on.insert(relies_on);
  if (source != nullptr) merged.effects.push_back(source);
}

row_map single_rows(const std::vector<effect>& effects,
                    const std::function<reliance(const effect&)>& reliance_of) {
  using enum change_kind;
  row_map rows;
  for (const auto& each : effects) {
    row next{.path = each.name(), .is_folder = each.is_folder()};
    next.kind = each.path.empty() ? deleted : each.origin.empty() ? created : modified;
    if (each.is_moved && each.origin != each.path) {
      add_single(rows, {each.origin, deleted, next.is_folder, false, 0, {}, each.path}, nullptr,
                 reliance::nothing);
      next.kind = created;
      next.from = each.origin;
    }
    if (each.is_edited() || !next.from.empty())
      add_single(rows, std::move(next), &each, reliance_of(each));
  }
  return rows;
}

/// A folder that was made or removed goes without saying if something in it was.
bool is_implied(const row& single, const row_map& rows) {
  if (!single.is_folder || single.kind == change_kind::modified) return false;
  const auto inner = rows.lower_bound(single.path + '/');
  return single.from.empty() && single.to.empty() && inner != rows.end() &&
         os::is_within(inner->first, single.path);
}

/// The outermost. Empty if there is none.
std::string_view ignored_around(std::string_view path, const std::string& opened,
                                const std::set<std::string, std::less<>>& ignored) {
  std::string_view found;
  for (; path.size() > opened.size(); path = os::folder_of(path)) {
    if (ignored.contains(path)) found = path;
  }
  return found;
}

void sum_up(row_map& sums, std::string_view around, row single) {
  const bool is_whole_folder = around != single.path || single.is_folder;
  const std::string folder{is_whole_folder ? around : parent_of(around)};
  single.is_ignored = true;
  const auto [place, is_new] = sums.try_emplace(folder, single);
  if (is_new && (!is_whole_folder || around == single.path)) return;
  auto& sum = place->second;
  sum.relies_on.merge(single.relies_on);
  sum = {.path = folder,
         .kind = sum.kind == single.kind ? sum.kind : change_kind::modified,
         .is_folder = true,
         .is_ignored = true,
         .files = is_new ? 1 : std::max<std::uint64_t>(sum.files, 1) + 1,
         .relies_on = std::move(sum.relies_on)};
}

void add(record& fields, const std::string& name, const some_paths& paths) {
  fields.add(name + "_count", paths.count);
  for (const auto& each : paths.first) fields.add(name, each);
}

std::uint64_t count_in(const record& fields, std::string_view name) {
  return static_cast<std::uint64_t>(fields.number(name));
}

some_paths paths_in(const record& fields, const std::string& name) {
  return {fields.every(name), count_in(fields, name + "_count")};
}

row read_row(const record& fields) {
  return {.path = fields.text("path"),
          .kind = static_cast<change_kind>(count_in(fields, "kind") % kind_names.size()),
          .is_folder = fields.number("is_folder") != 0,
          .is_ignored = fields.number("is_ignored") != 0,
          .files = count_in(fields, "files"),
          .from = fields.text("from"),
          .to = fields.text("to")};
}

}  // namespace

listing list_effects(const std::vector<effect>& effects,
                     const std::set<std::string, std::less<>>& ignored,
                     const std::function<reliance(const effect&)>& reliance_of,
                     const std::string& folder) {
  listing listed;
  const auto singles = single_rows(effects, reliance_of);
  row_map sums;
  for (const auto& [path, single] : singles) {
    if (!os::is_within(path, folder) || is_implied(single, singles)) continue;
    ++listed.counts.at(static_cast<std::size_t>(single.kind));
    const auto around = ignored_around(path, folder, ignored);
    if (around.empty() || (around == path && !single.is_folder && parent_of(path) == folder)) {
      listed.rows.push_back(single);
    } else {
      sum_up(sums, around, single);
    }
  }
  for (auto& [path, sum] : sums) listed.rows.push_back(std::move(sum));
  return listed;
}

void some_paths::add(const std::string& path) {
  if (std::ranges::count(first, path) > 0) return;
  if (first.size() < max_first_paths) first.push_back(path);
  ++count;
}

void some_paths::take_from(some_paths& others) {
  for (const auto& each : others.first) add(each);
  count += others.count - others.first.size();
  others = {};
}

summary summary::of(const listing& listed, const std::vector<std::string>& gaps) {
  summary told{.counts = listed.counts, .rows = listed.rows.size(), .has_gaps = !gaps.empty()};
  for (const auto& each : listed.rows) {
    if (told.first_rows.size() < max_first_rows) told.first_rows.emplace_back(each).effects = {};
    const auto path = each.is_folder ? each.path + '/' : each.path;
    if (each.relies_on.contains(reliance::missing_copy)) told.not_kept.add(path);
    if (each.relies_on.contains(reliance::output_copy)) told.in_output_copies.add(path);
    if (each.relies_on.contains(reliance::own_copy)) told.in_own_copies.add(path);
  }
  for (const auto& each : gaps) told.not_kept.add(each);
  return told;
}

std::string summary::encode() const {
  std::string bytes;
  for (const auto& each : first_rows) {
    bytes += record{"row"}
                 .add("path", each.path)
                 .add("kind", static_cast<int>(each.kind))
                 .add("is_folder", each.is_folder)
                 .add("is_ignored", each.is_ignored)
                 .add("files", each.files)
                 .add("from", each.from)
                 .add("to", each.to)
                 .encode();
  }
  record fields{"summary"};  // It comes last, so a file that has it is whole.
  for (std::size_t kind = 0; kind < counts.size(); ++kind)
    fields.add(kind_names.at(kind), counts.at(kind));
  add(fields, "not_kept", not_kept);
  add(fields, "in_output_copies", in_output_copies);
  add(fields, "in_own_copies", in_own_copies);
  fields.add("rows", rows).add("has_gaps", has_gaps).add("is_only_output", is_only_output);
  return bytes + fields.encode();
}

std::optional<summary> summary::in_file(const std::string& path) try {
  const auto bytes = os::read_if_exists(path).value_or("");
  std::string_view rest = bytes;
  summary told;
  auto fields = record::take(rest);
  for (; fields && fields->kind() == "row"; fields = record::take(rest))
    told.first_rows.push_back(read_row(*fields));
  if (!fields) return std::nullopt;
  for (std::size_t kind = 0; kind < told.counts.size(); ++kind)
    told.counts.at(kind) = count_in(*fields, kind_names.at(kind));
  told.rows = count_in(*fields, "rows");
  told.not_kept = paths_in(*fields, "not_kept");
  told.in_output_copies = paths_in(*fields, "in_output_copies");
  told.in_own_copies = paths_in(*fields, "in_own_copies");
  told.has_gaps = fields->number("has_gaps") != 0;
  told.is_only_output = fields->number("is_only_output") != 0;
  return told;
} catch (const record::malformed&) {
  return std::nullopt;
}

}  // namespace bulkhead::changes
