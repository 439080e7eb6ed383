#pragma once

#include <deque>

#include "features/acp/local_calls.hpp"

namespace bulkhead::acp {

/// An agent's terminals, which are jobs. The editor knows none of them, so it is shown their output
/// as the content of tool calls: the agent's where it embeds a terminal, and otherwise our own.
class terminals {
 public:
  struct outlets {
    std::function<void(const event&)> to_agent;
    std::function<void(const event&)> to_editor;
    std::function<bool()> is_editor_behind;
    std::function<void()> on_gone;  // `are_gone` may have become true.
  };

  terminals(os::event_loop& loop, local_calls& calls, outlets out)
      : loop_(loop), calls_(calls), out_(std::move(out)) {}

  /// Any `terminal/*` request.
  void serve(const event& request);

  /// Puts text in place of the terminals in a tool call on its way to the editor, and keeps that
  /// up to date.
  void embed(const json& session, json& tool_call);

  /// Ends them all, and any that is still being created.
  void close();
  bool are_gone() const { return creating_ == 0 && open_ == 0; }

 private:
  struct terminal {
    json session;
    std::string command;
    std::size_t byte_limit;
    json snapshot{{"output", ""}, {"bytes", 0}, {"truncated", false}};
    std::map<std::string, json> shown_in;  // The content of each tool call, by its id.
    bool was_shown = false;
    bool is_released = false;
    os::subscription next_look;
  };

  void create(const event& request);
  void adopt(const event& request, const json& created);
  void use(const event& request, const std::string& id);
  void follow(const std::string& id);
  void note(const std::string& id, json snapshot);
  void show(const std::string& id);
  void retire(const std::string& id);
  json rendered(const json& session, json content) const;

  os::event_loop& loop_;
  local_calls& calls_;
  outlets out_;
  std::map<std::string, terminal> known_;
  std::deque<std::string> retired_;  // Agents go on embedding a terminal that they have released.
  std::size_t creating_ = 0;
  std::size_t open_ = 0;
  bool is_closed_ = false;
};

}  // namespace bulkhead::acp
