#include "tools/files/walk/overview.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

namespace bulkhead::files {
namespace {

/// No more of one folder could be shown, so no more are remembered.
constexpr std::size_t max_listed = 60;
constexpr std::size_t max_depth = 12;
/// About what an entry takes beside its path, in the structured result.
constexpr std::size_t bytes_per_entry = 24;

struct folder {
  std::vector<entry> folders;
  std::vector<entry> files;
  std::uint64_t own_files = 0;
  std::uint64_t all_files = 0;
  std::size_t shown_folders = 0;
  std::size_t shown_files = 0;
  bool has_more_folders = false;
};

std::size_t cost_of(const entry& listed) {
  return listed.path.size() + bytes_per_entry;
}

class overview {
 public:
  overview(const os::rooted_path& start, std::size_t max_bytes) : start_(start), room_(max_bytes) {}

  void count(const walk_options& options, allowance& left) {
    walk entries{start_, options, {}, left.stop()};
    std::vector<folder*> open{&folders_[start_.path]};  // By depth.
    while (auto next = entries.next()) {
      if ((page_.is_partly_counted = left.visit_entry().has_value())) return;
      const bool is_folder = next->type == os::entry_type::directory;
      if (next->skipped && !is_folder) {
        page_.skipped.add(*next);
        continue;
      }
      open.resize(std::min(open.size(), std::max<std::size_t>(next->depth, 1)));
      for (auto* each : open) each->all_files += is_folder ? 0 : 1;
      auto& parent = *open.back();
      auto& list = is_folder ? parent.folders : parent.files;
      if (open.size() < next->depth || next->depth > max_depth) continue;
      parent.own_files += is_folder ? 0 : 1;
      parent.has_more_folders |= is_folder && list.size() == max_listed;
      if (list.size() == max_listed) continue;
      if (is_folder) open.push_back(&folders_[next->path]);
      list.push_back(std::move(*next));
    }
  }

  /// A level's folders come before its files, and before the next level.
  void choose() {
    auto& top = folders_[start_.path];
    top.shown_folders = take_some(top.folders, room_ / 2);
    top.shown_files = take_some(top.files, top.folders.empty() ? room_ : room_ / 2);
    for (auto level = shown_inside({&top}); !level.empty(); level = shown_inside(level)) {
      std::ranges::stable_sort(level, {}, [](const folder* each) { return each->folders.size(); });
      for (auto* each : level)
        each->shown_folders = each->has_more_folders ? 0 : take_all(each->folders);
      std::ranges::stable_sort(level, {}, &folder::own_files);
      for (auto* each : level) {
        if (each->own_files <= max_files_opened) each->shown_files = take_all(each->files);
      }
    }
    top.shown_files += take_some(std::span{top.files}.subspan(top.shown_files), room_);
  }

  tree_page finish() {
    const auto& top = folders_[start_.path];
    if (const auto rest = left_out_of(top); rest > 0)
      page_.entries.push_back(
          {.path = start_.shown(), .type = os::entry_type::directory, .more_files = rest});
    list(top);
    return std::move(page_);
  }

 private:
  static constexpr std::uint64_t max_files_opened = 20;

  std::size_t take_some(std::span<const entry> entries, std::size_t bytes) {
    std::size_t count = 0;
    for (; count < entries.size() && cost_of(entries[count]) <= bytes; ++count) {
      bytes -= cost_of(entries[count]);
      room_ -= cost_of(entries[count]);
    }
    return count;
  }

  std::size_t take_all(const std::vector<entry>& entries) {
    const auto cost =
        std::transform_reduce(entries.begin(), entries.end(), std::size_t{0}, std::plus{}, cost_of);
    return cost <= room_ ? take_some(entries, cost) : 0;
  }

  std::vector<folder*> shown_inside(const std::vector<folder*>& level) {
    std::vector<folder*> inner;
    for (const auto* outer : level) {
      for (const auto& each : std::span{outer->folders}.first(outer->shown_folders))
        inner.push_back(&folders_[each.path]);
    }
    return inner;
  }

  std::uint64_t left_out_of(const folder& shown) {
    auto rest = shown.all_files - shown.shown_files;
    for (const auto& each : std::span{shown.folders}.first(shown.shown_folders))
      rest -= folders_[each.path].all_files;
    return rest;
  }

  void list(const folder& shown) {
    for (const auto& each : std::span{shown.files}.first(shown.shown_files))
      page_.entries.push_back(describe(start_.root, each));
    for (const auto& each : std::span{shown.folders}.first(shown.shown_folders)) {
      page_.entries.emplace_back(describe(start_.root, each)).more_files =
          left_out_of(folders_[each.path]);
      list(folders_[each.path]);
    }
  }

  const os::rooted_path& start_;
  std::size_t room_;
  std::map<std::string, folder> folders_;
  tree_page page_;
};

}  // namespace

tree_page overview_of(const os::rooted_path& start, const walk_options& options,
                      std::size_t max_bytes, allowance& left) {
  overview shape{start, max_bytes};
  shape.count(options, left);
  shape.choose();
  return shape.finish();
}

}  // namespace bulkhead::files
