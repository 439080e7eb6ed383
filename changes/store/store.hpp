#pragma once

/// One workspace's changes on the disk. Any number of processes use it at once. Errors throw
/// `std::system_error`.
///
/// Each change has a folder, with a hard link to each copy that it needs. The pool has one more
/// link to each, by which equal contents are found. So the file system counts the references, and
/// no crash or race can take a copy from a change that has it.

#include <string>
#include <vector>

#include "base/file_lock.hpp"
#include "changes/report.hpp"

namespace bulkhead::changes {

inline constexpr std::string_view journal_file = "journal";
inline constexpr std::string_view summary_file = "summary";
inline constexpr std::string_view command_file = "command";
/// Beside the changes. While an undo is under way, it has its id and then those that it undoes.
inline constexpr std::string_view undo_note = "undoing";
/// Starts the name of a copy of build output.
inline constexpr std::string_view output_prefix = "o-";
/// An empty file. Some of those copies are of what is only ignored, and may be the user's data.
inline constexpr std::string_view ignored_mark = "ignored";

/// A folder, a summary and a command's record, and the journal's last block.
inline constexpr std::uint64_t bytes_per_change = 24 * kib;
/// Its blocks, and its names.
std::uint64_t bytes_of_copy(std::uint64_t length);

/// Makes a store's folder if it can. Without one, all that a store does fails.
void provide_store(const std::string& folder);

struct listed_change {
  heading head;
  std::int64_t last_step_ns = 0;
};

class store {
 public:
  /// It works on from inside a sandbox's walls.
  explicit store(change_keeping keeping, std::vector<std::string> repositories = {});

  const change_keeping keeping;
  const tree files;

  std::string path(std::string_view name, std::string_view inside = {}) const;
  std::string pooled(std::string_view content) const { return path("pool", content); }

  /// The oldest first.
  std::vector<listed_change> list() const;
  /// Whether someone is still writing it.
  bool is_open(const std::string& id) const;

  /// The roots were changed at that time in a way that no journal tells, or tells any longer. This
  /// works on a full disk.
  void note_unknown_change(std::int64_t time_ns) const;
  std::int64_t last_unknown_change_ns() const;

  /// The path of a copy of those contents. Empty if there is none.
  std::string copy_of(const file_state& state) const;
  /// For the effects of that change, by the copies that it has now.
  std::function<reliance(const effect&)> reliance_on(const std::string& id) const;

  /// What the store takes. Nobody else adds or removes anything while one of these lives.
  class usage {
   public:
    explicit usage(const store& counted, os::if_busy choice = os::if_busy::wait);
    usage(const usage&) = delete;
    usage& operator=(const usage&) = delete;
    ~usage();

    std::uint64_t bytes() const { return bytes_; }
    void add(std::uint64_t more) { bytes_ += more; }
    void subtract(std::uint64_t less) { bytes_ -= std::min(less, bytes_); }

    /// Those of a change's copies for whose names this is true.
    void remove_copies(const std::string& id, const std::function<bool(std::string_view)>& goes);
    void remove_change(const std::string& id);
    /// After a crash. It also removes what that left behind.
    void count_again();

   private:
    void remove_copy(const std::string& id, const std::string& name);

    const store& store_;
    os::descriptor file_;
    std::uint64_t bytes_ = 0;
  };

  /// How far the free space is above what we leave to others, or below it.
  std::int64_t spare_disk_bytes() const;

 private:
  os::descriptor folder_;
  std::string path_;
};

/// Never in place, and not synced: it can be made again from the journal.
void write_summary(const store& kept, const std::string& id, const summary& told);

/// The name of a copy without its prefix.
std::string_view content_in(std::string_view name);

}  // namespace bulkhead::changes
