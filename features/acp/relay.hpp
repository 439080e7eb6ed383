#pragma once

#include <deque>

#include "features/acp/policy.hpp"
#include "features/acp/recorder.hpp"
#include "features/acp/terminals.hpp"
#include "transport/line_pump.hpp"

namespace bulkhead::acp {

/// Decides what becomes of each message between an editor and an agent: it is passed on, served
/// here, or refused. Ids are not remapped, since we ask neither side anything ourselves.
/// No message is acted on or sent until its audit event is on disk, so a kill loses none that had
/// an effect.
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

  /// It will send no more, and all that it sent has been handled.
  bool has_editor_ended() const { return editor_.has_ended(); }
  bool has_agent_ended() const { return agent_.has_ended(); }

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

  struct arrival {
    std::variant<event, refusal> content;
    std::size_t bytes;
    std::string hash;
    audit_queue::mark recorded = 0;
  };

  struct departure {
    std::string line;
    audit_queue::mark recorded = 0;
  };

  struct side {
    const char* name;
    line_pump& peer;
    std::map<json, open_request> asked;  // Of the other side, by id.
    std::deque<arrival> arrived;         // From it.
    std::size_t arrived_bytes = 0;
    std::deque<departure> leaving;  // For it.
    std::size_t leaving_bytes = 0;
    bool is_closing = false;

    bool has_ended() const { return peer.has_ended() && arrived.empty(); }
    std::size_t unsent_bytes() const { return leaving_bytes + peer.unsent_bytes(); }
    bool is_behind() const;
  };

  side& other(const side& one) { return &one == &editor_ ? agent_ : editor_; }
  void take_from(side& sender);
  bool can_handle_next(const side& sender);
  bool awaits_commit(audit_queue::mark recorded) const;
  void handle(side& sender, arrival next);
  void route_from_agent(event message, const std::string& hash);
  void serve(event request, const std::string& hash);
  void pass_on(side& sender, event message);
  void adapt(event& request) const;
  void learn_from(event& response, const open_request& request);
  void refuse(side& sender, const refusal& refused, const std::string& hash = {});
  void answer_served(const event& response);
  void say(side& receiver, const event& own, const std::string& request_hash = {});
  void send(side& receiver, departure next);
  void flush(side& receiver);

  parts parts_;
  side editor_;
  side agent_;
  terminals terminals_;
  std::map<json, json> folders_;            // Each session's `cwd`.
  std::map<json, served_request> serving_;  // By id.
  os::subscription commits_;
};

}  // namespace bulkhead::acp
