#pragma once

#include "changes/recording/recorder.hpp"
#include "sandbox/calls/caller.hpp"
#include "sandbox/calls/listener.hpp"

namespace bulkhead::os {

/// The broker's recorder for one command after another. Without a store it does nothing.
class command_record {
 public:
  using watch = changes::recorder::watch;

  command_record(const changes::store* kept, broker_listener& listener)
      : store_(kept), listener_(listener) {}

  void begin_command(changes::heading change, const secret_mask& secrets);
  /// Whether `end_command` has work.
  bool has_begun() const { return recorder_ && recorder_->has_begun(); }
  void end_command();

  [[nodiscard]] watch about_to(changes::intent wanted, const std::string& path);
  /// An open file that has lost its name is none of the user's.
  [[nodiscard]] watch about_to(changes::intent wanted, const located_path& file);
  [[nodiscard]] watch about_to_move(const std::string& from, const std::string& to);
  void note_exchange(const std::string& one, const std::string& other);
  void note_unknown_change() const {
    if (recorder_) recorder_->note_unknown_change();
  }
  /// For a call whose first argument is the descriptor.
  void about_to_cut(const caller& from);

  /// `catch_up` has work when this is readable, and at that time.
  int closings_fd() const { return closings_.fd(); }
  bool has_open_files() const { return recorder_ && recorder_->has_open_files(); }
  std::optional<steady_clock::time_point> next_duty() const;
  void catch_up(bool has_closings);

 private:
  const changes::store* store_;
  broker_listener& listener_;
  changes::closings closings_;
  std::optional<changes::recorder> recorder_;
};

}  // namespace bulkhead::os
