#pragma once

/// Keeps the change of one command or one file tool's call. Whoever changes a file says so first:
///
///     const auto watch = recorder.about_to(intent::remove, path);
///     unlink(path);
///
/// The end of the watch looks at what came of it, so a step that fails needs no word. Nothing is
/// stored before the first step, and nothing here throws or stops the work: what cannot be kept is
/// reported as that.

#include <functional>
#include <memory>

#include "changes/recording/classifier.hpp"
#include "changes/recording/written_files.hpp"

namespace bulkhead::changes {

enum class intent : std::uint8_t {
  make_folder,
  make,     // Any other new name.
  mark,     // The contents stay.
  remove,   // The name goes, or passes to a new file.
  rewrite,  // The file is written in place.
  update,   // It may be, or it may only be read, as a database often is.
  append,
};

class recorder {
 public:
  class watch {
   public:
    watch() = default;
    watch(const watch&) = delete;
    watch& operator=(const watch&) = delete;
    ~watch();

    /// The file has been opened for someone who will write it later.
    void until_closed() { is_open_ = true; }

   private:
    friend class recorder;
    using ending = std::function<void(bool is_open)>;
    explicit watch(ending end) : end_(std::move(end)) {}

    ending end_;
    bool is_open_ = false;
  };

  /// `watcher` is needed for `until_closed`.
  recorder(const store& kept, heading head, os::secret_mask secrets, closings* watcher = nullptr);
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder() { finish(); }

  /// Paths are absolute, with no link before their last name. Those outside the roots are passed
  /// over.
  [[nodiscard]] watch about_to(intent wanted, const std::string& path);
  [[nodiscard]] watch about_to_move(const std::string& from, const std::string& to);
  void note_exchange(const std::string& one, const std::string& other);
  /// For a name that is made and not recorded, and that bears on what the sandbox allows.
  void note_unknown_change() const { store_.note_unknown_change(now_ns()); }
  /// A file that was opened to be appended to has no copy yet.
  bool has_appends() const { return written_ && written_->has_appends(); }
  void about_to_cut(const std::string& path);

  /// For a command: `catch_up` has work then, and when the watcher has told of closings.
  std::optional<steady_clock::time_point> next_duty() const;
  bool has_open_files() const { return written_ && written_->has_open_files(); }
  void catch_up(const std::vector<int>& closed);

  bool has_begun() const { return change_ || !unrecorded_.empty(); }
  void finish();
  /// The first paths that were changed and are in no journal.
  const std::vector<std::string>& unrecorded() const { return unrecorded_; }

 private:
  struct begun_step {
    std::size_t number = 0;
    step taken;
    std::string own_copy;  // As `copies::keep` gave it.
  };

  watch::ending begin(intent wanted, const std::string& path, bool is_leaving = true);
  watch::ending begin_move(const std::string& from, const std::string& to);
  watch::ending begin_crossing(const std::string& from, const std::string& to);
  std::optional<begun_step> write_down(step taken, intent wanted, const found_entry& found,
                                       bool is_leaving);
  void keep(begun_step& begun, intent wanted, const found_entry& found, keep_order order,
            classifier::output is_output);
  void end(const begun_step& begun, intent wanted, bool is_open);
  void confirm(const begun_step& begun, const file_state& now);
  void walk(const std::string& path, bool is_deepest_first,
            const std::function<void(const std::string&, bool is_folder)>& visit) const;

  watch guarded(const std::string& path, const std::function<watch::ending()>& start);
  void attempt(const std::string& path, const std::function<void()>& work);
  void note_gap(const std::string& missed);

  const store& store_;
  const heading head_;
  const os::secret_mask secrets_;
  closings* watcher_;
  classifier classifier_;
  std::optional<open_change> change_;
  std::optional<written_files> written_;
  std::set<std::string> ignored_;  // These two are in the journal.
  std::set<std::string> gaps_;
  std::vector<std::string> unrecorded_;
  std::optional<steady_clock::time_point> sync_at_;
  steady_clock::time_point disk_look_at_;
  milliseconds between_disk_looks_{};
  std::int64_t spare_disk_bytes_ = 0;
};

}  // namespace bulkhead::changes
