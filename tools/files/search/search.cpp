#include "tools/files/search/search.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include "base/failure.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "base/worker_pool.hpp"

namespace bulkhead::files {
namespace {

/// If a FIFO has taken the place of a listed file, it opens and then fails to read at once.
constexpr int read_flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
constexpr unsigned max_threads = 8;
constexpr std::size_t max_batch_entries = 32;
/// How far the other threads may run ahead of a slow file. Each batch holds a page or two at most.
constexpr std::size_t max_open_batches = 32;

using file_searcher = std::function<text_matches(const line_search::reader&, text_position)>;

struct task {
  files::entry entry;
  text_position from;
  text_matches found;
};

struct batch {
  std::vector<task> tasks;
  std::optional<files::cut> walk_cut;  // The walk met a budget after these.
  bool is_done = false;
};

cursor cursor_at(const std::string& path, const text_position& place = {},
                 std::uint64_t print = 0) {
  return {{place.offset, place.line, place.within, print}, path};
}

/// Threads take batches from the walk in turn, search them side by side, and add them to the page
/// in the order in which they were taken.
class parallel_search {
 public:
  parallel_search(const os::rooted_path& start, const search_request& asked, cursor from,
                  allowance& left)
      : start_(start),
        asked_(asked),
        from_(std::move(from)),
        left_(left),
        walk_(start, asked.walk, from_.path, left.stop()) {}

  search_page run() {
    {
      const bool is_tree = asked_.reads_files() && S_ISDIR(start_.status().st_mode);
      const auto threads = is_tree ? std::min(std::thread::hardware_concurrency(), max_threads) : 1;
      os::worker_pool helpers{max_threads};
      const auto help = [this, ids = os::ids_acted_as()] {
        const os::acting_as caller{ids};
        work();
      };
      for (unsigned started = 1; started < threads; ++started) helpers.run(help);
      work();
    }
    if (thrown_) std::rethrow_exception(thrown_);
    return std::move(page_);
  }

 private:
  void work() try {
    file_searcher lines;
    if (asked_.pattern != nullptr)
      lines = std::bind_front(&line_search::run, std::make_shared<line_search>(
                                                     *asked_.pattern, asked_.lines, file_limits_));
    if (asked_.spans != nullptr)
      lines = std::bind_front(&span_search::run, std::make_shared<span_search>(
                                                     *asked_.spans, asked_.lines, file_limits_));
    // Batches spare small files the lock. They start small and shrink, so large files are shared.
    std::size_t size = 1;
    std::unique_lock lock{mutex_};
    while (auto* mine = take_batch(lock, size)) {
      lock.unlock();
      const auto began = steady_clock::now();
      search_batch(*mine, lines);
      size = elapsed_since(began) > milliseconds{4} ? 1 : std::min(size * 2, max_batch_entries);
      lock.lock();
      mine->is_done = true;
      for (; !open_.empty() && open_.front().is_done; open_.pop_front()) add_to_page(open_.front());
      room_.notify_all();
    }
  } catch (...) {
    const std::lock_guard lock{mutex_};
    thrown_ = std::current_exception();
    finished_.request_stop();
    room_.notify_all();
  }

  batch* take_batch(std::unique_lock<std::mutex>& lock, std::size_t size) {
    const auto is_over = [&] { return walk_ended_ || finished_.stop_requested(); };
    room_.wait(lock, [&] { return is_over() || open_.size() < max_open_batches; });
    if (is_over()) return nullptr;
    auto& taken = open_.emplace_back();
    taken.tasks.reserve(size);
    while (taken.tasks.size() < size && !walk_ended_) {
      auto next = walk_.next();
      const auto hit = next ? left_.visit_entry() : std::nullopt;
      walk_ended_ = !next || hit;
      if (hit) taken.walk_cut = {*hit, cursor_at(next->path)};
      if (!walk_ended_ && is_wanted(*next)) taken.tasks.push_back(task_for(std::move(*next)));
    }
    return &taken;
  }

  static bool is_wanted(const entry& found) {
    return found.fits_glob && (found.type != os::entry_type::directory || found.skipped);
  }

  task task_for(entry found) const {
    if (found.path != from_.path) return {std::move(found)};
    const auto& at = from_.numbers;
    return {std::move(found), {at[0], at[1], static_cast<text_position::place>(at[2])}};
  }

  void search_batch(batch& mine, const file_searcher& lines) const {
    std::size_t bytes = 0;
    std::size_t results = 0;
    for (auto& each : mine.tasks) {
      if (each.entry.skipped) continue;
      if (&each != &mine.tasks.front() && file_limits_.is_out_of_time()) {
        each.found.unfinished = each.from;
      } else if (lines) {
        search_file(each, lines);
      } else {
        each.found.matches.emplace_back();
      }
      results += each.found.matches.size();
      for (const auto& found : each.found.matches) bytes += names_only() ? 0 : found.text_bytes();
      // The page ends here or earlier, so the rest of the batch is never looked at.
      const auto& page = left_.limits();
      if (each.found.unfinished || results > page.results || (results > 1 && bytes > page.bytes))
        return;
    }
  }

  void search_file(task& file, const file_searcher& lines) const try {
    auto& [path, type, depth, skipped, fits_glob] = file.entry;
    if (type == os::entry_type::symlink) skipped = skip_reason::link;
    if (type == os::entry_type::other) skipped = skip_reason::special;
    if (skipped) return;
    if (file.from.offset > 0 && cursor_in(path, file.from).numbers != from_.numbers) {
      throw failure{error_class::conflict,
                    in_quotes(start_.root.shown(path)) +
                        " has been changed since that cursor was given. Search again without it."};
    }
    const auto opened = start_.root.open(path, read_flags);
    file.found =
        lines([&](auto offset, auto buffer) { return os::read_into(opened.get(), offset, buffer); },
              file.from);
    if (file.found.is_binary) skipped = skip_reason::binary;
  } catch (const std::system_error&) {
    file.entry.skipped = skip_reason::unreadable;
  }

  cursor cursor_in(const std::string& path, const text_position& place) const try {
    if (place.offset == 0) return cursor_at(path, place);
    const auto file = start_.root.open(path, read_flags);
    const auto size = std::min<std::uint64_t>(place.offset, fingerprinted_bytes);
    const auto before = os::read_at(file.get(), place.offset - size, size);
    return cursor_at(path, place, fingerprint(before, os::status_of(file.get()).st_ino));
  } catch (const std::system_error&) {
    return cursor_at(path, place);  // The file has just gone, and the next page goes on after it.
  }

  bool names_only() const { return !asked_.reads_files() || asked_.lines.first_only; }

  void add_to_page(batch& done) {
    for (auto& each : done.tasks) {
      if (!page_.cut) add_to_page(each);
    }
    if (!page_.cut) page_.cut = std::move(done.walk_cut);
    if (page_.cut) finished_.request_stop();
  }

  void add_to_page(task& file) {
    if (file.entry.type != os::entry_type::directory) page_.glob_took_a_file = true;
    if (file.entry.skipped) return page_.skipped.add(file.entry);
    note_doubts(file);
    auto position = file.from;
    if (file.found.count > 0) file.found.matches.emplace_back();
    for (auto& found : file.found.matches) {
      search_hit hit{start_.root.shown(file.entry.path), names_only() ? match{} : std::move(found),
                     file.found.count};
      if (const auto over = left_.add_result(text_of(hit).size())) {
        page_.cut = {*over, cursor_in(file.entry.path, position)};
        return;
      }
      position = hit.found.next;
      page_.hits.push_back(std::move(hit));
    }
    if (const auto& rest = file.found.unfinished)
      page_.cut = {budget_kind::time, cursor_in(file.entry.path, *rest)};
  }

  void note_doubts(const task& file) {
    if (file.found.is_too_large && !page_.too_large)
      page_.too_large = start_.root.shown(file.entry.path);
    if (file.found.is_other_encoding && !page_.other_encoding)
      page_.other_encoding = start_.root.shown(file.entry.path);
    if (const auto& line = file.found.split_line; line && !page_.split_line)
      page_.split_line = fmt::format("{}:{}", start_.root.shown(file.entry.path), *line);
    if (file.found.ends_lines_in_cr && !page_.cr_line_ends)
      page_.cr_line_ends = start_.root.shown(file.entry.path);
    if (const auto& miss = file.found.near_miss; miss && !page_.near_miss) {
      const auto place = fmt::format("{}:{}", start_.root.shown(file.entry.path), miss->line);
      page_.near_miss = miss->difference.told("`pattern`", in_quotes(place));
    }
  }

  const os::rooted_path& start_;
  const search_request& asked_;
  const cursor from_;
  allowance& left_;

  /// Set when the page is complete or the call cancelled, to stop the files still being searched.
  std::stop_source finished_;
  const std::stop_callback<std::function<void()>> on_cancel_{left_.stop(),
                                                             [this] { finished_.request_stop(); }};
  const allowance file_limits_{left_.limits(), finished_.get_token()};

  std::mutex mutex_;
  std::condition_variable room_;
  walk walk_;
  bool walk_ended_ = false;
  std::deque<batch> open_;
  search_page page_;
  std::exception_ptr thrown_;
};

}  // namespace

std::string text_of(const search_hit& hit) {
  const auto path = printable(hit.path);
  const auto& found = hit.found;
  if (hit.count > 0) return fmt::format("{}:{}\n", path, hit.count);
  if (found.line == 0) return path + '\n';
  std::string text;
  auto number = found.line - found.before.size();
  for (const auto& line : found.before) text += fmt::format("{}-{}-{}\n", path, number++, line);
  std::string_view lines = found.text;
  do {
    const auto line = lines.substr(0, lines.find('\n'));
    text += fmt::format("{}:{}:{}\n", path, number++, line);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  } while (!lines.empty());
  for (const auto& line : found.after) text += fmt::format("{}-{}-{}\n", path, number++, line);
  return text;
}

search_page search(const os::rooted_path& start, const search_request& asked,
                   const std::optional<cursor>& from, allowance& left) {
  return parallel_search{start, asked, from.value_or(cursor_at("")), left}.run();
}

}  // namespace bulkhead::files
