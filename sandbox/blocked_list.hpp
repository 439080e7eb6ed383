#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/refused_change.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {

/// What one command was refused.
class blocked_list {
 public:
  static constexpr std::size_t max_entries = 8;

  blocked_list(const confinement& cell, const view& shown) : cell_(cell), shown_(shown) {}

  /// Whether the list has grown.
  bool add(const refused_change& refusal);

  /// The walls refuse reads without a word to us, and a name is never seen by the broker. So both
  /// are taken from the complaints in the output and, if it failed, from the command itself.
  void add_from(std::string_view output, std::string_view command, const std::string& cwd,
                bool has_failed);

  const std::vector<blocked_access>& entries() const { return entries_; }

 private:
  bool add(blocked_access entry);
  void add_hosts(std::string_view output, std::string_view command, bool has_failed);
  void add_if_out_of_sight(std::string_view word, const std::string& cwd);

  const confinement& cell_;
  const view& shown_;
  std::vector<blocked_access> entries_;
  std::vector<refused_change> doubtful_;  // They count only if the command seems to mind.
  std::vector<std::string> loopback_tried_;
  std::optional<std::string> address_tried_;  // Empty text for an attempt to look up a name.
};

}  // namespace bulkhead::os
