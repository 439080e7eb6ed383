#pragma once

#include "changes/undo/undo.hpp"
#include "tools/files/disk/sandbox_reach.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// Holds an undo to the workspace's roots and, if it has a sandbox, to that one's guard. Otherwise
/// a command could write a hook where it is harmless, and have an undo bring it to life.
class sandbox_guard final : public changes::undo_guard {
 public:
  sandbox_guard(const workspace& place, const changes::tree& files);

  void require_writable(const std::string& path) override;
  std::shared_ptr<const void> take_turn() override;
  void note_moved_folder() override { has_moved_folder_ = true; }
  void allow(const changes::step& next, const std::string& copy) override;

 private:
  void ask_guard(const changes::step& next, const std::string& copy);

  const workspace& place_;
  const changes::tree& files_;
  std::optional<os::access_map> access_;
  std::optional<os::guard> guard_;
  bool has_moved_folder_ = false;
};

}  // namespace bulkhead
