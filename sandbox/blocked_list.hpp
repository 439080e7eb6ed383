#pragma once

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

  void add(const refused_change& refusal);
  /// It was refused, and has since been reached.
  void forget_host(const std::string& target);

  /// The walls refuse reads without a word to us. So those are taken from the complaints in the
  /// output and, if it failed, from the command itself.
  void add_from(std::string_view output, std::string_view command, const std::string& cwd,
                bool has_failed);

  std::vector<blocked_access> entries() const;

 private:
  void add(blocked_access entry);
  void add_if_out_of_sight(std::string_view word, const std::string& cwd);

  const confinement& cell_;
  const view& shown_;
  std::vector<blocked_access> entries_;
  std::vector<refused_change> doubtful_;  // They count only if the command seems to mind.
  std::vector<blocked_access> hosts_;
};

}  // namespace bulkhead::os
