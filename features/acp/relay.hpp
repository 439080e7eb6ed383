#pragma once

#include "features/acp/policy.hpp"
#include "features/acp/recorder.hpp"
#include "features/acp/terminals.hpp"
#include "transport/line_pump.hpp"

namespace bulkhead::acp {

/// Decides what becomes of each message between an editor and an agent: it is passed on, served
/// here, or refused. Ids are not remapped, since we ask neither side anything ourselves.
/// A message is recorded before it is acted on or sent, so a kill loses none that had an effect.
class relay {
 public:
  struct parts {
    os::event_loop& loop;
    line_pump& editor;
    line_pump& agent;
    local_calls& calls;
    recorder& audit;
    const acp_judge& judge;
    std::function<void()> on_change;
  };

  explicit relay(parts given);

  /// Handles the lines that have arrived, as far as their receivers keep up.
  void proceed();

  /// Ends the terminals, and the agent's input after what is on its way there.
  void close();

  /// No terminal is left, and the editor has been sent all that it is owed.
  bool is_done() const;

  /// The agent has gone: answers what the editor still waits for.
  void fail_requests(const std::string& cause);

 private:
  struct open_request {
    std::string method;
    json params;  // Only those that its result is read with.
  };

  struct served_request {
    std::string hash;
    bool can_be_cancelled;
  };

  struct side {
    const char* name;
    line_pump& peer;
    std::map<json, open_request> asked;  // Of the other side, by id.
  };

  side& other(const side& one) { return &one == &editor_ ? agent_ : editor_; }
  bool can_take_from(const side& sender);
  void receive(side& sender, const mcp::frame& line);
  void route_from_agent(event message, const std::string& hash);
  void serve(event request, const std::string& hash);
  void pass_on(side& sender, event message);
  void adapt(event& request) const;
  void learn_from(event& response, const open_request& request);
  void refuse(side& sender, const refusal& refused, const std::string& hash = {});
  void answer_served(const event& response);
  void say(side& receiver, const event& own, const std::string& request_hash = {});

  parts parts_;
  side editor_;
  side agent_;
  terminals terminals_;
  std::map<json, json> folders_;            // Each session's `cwd`.
  std::map<json, served_request> serving_;  // By id.
  os::subscription audit_pause_;
};

}  // namespace bulkhead::acp
