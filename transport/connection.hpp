#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "actors/tenant_group.hpp"
#include "messages/mcp_call.hpp"
#include "transport/call_log.hpp"
#include "transport/list_listeners.hpp"
#include "transport/open_questions.hpp"

namespace bulkhead {

inline constexpr std::size_t max_batch = 64;

/// The number of pending calls is bound enough for requests up to this size.
inline constexpr std::size_t small_request_bytes = 64 * kib;

/// One client's side of MCP, whatever carries its bytes. It answers the protocol's own methods and
/// hands tool calls to a session. Pending requests live here, so they outlast any actor.
/// Use it on the thread of its tenant's loop.
class connection final : session_link::listener {
 public:
  struct options {
    call_metrics* metrics = nullptr;
    bool is_operator = false;  // Its calls are not the tenant's, and use up none of its rate.
    std::set<std::string_view> negotiated;
  };

  connection(os::event_log& log, std::shared_ptr<tenant_group> tenant, options chosen);
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection();

  void receive(const mcp::frame& input, const reply_route& route);

  /// The steps of `receive`, for a transport that has checks of its own between them.
  /// `handle` returns the number of the call that it started, if it did.
  std::optional<std::uint64_t> handle(mcp::message message, std::size_t bytes,
                                      const reply_route& route);
  void receive_batch(json messages, std::size_t bytes, const reply_route& route);
  void cancel(const json& request_id);

  /// For the handshake era: the route hears of changed lists until it is ended, as a call is.
  /// Throws `failure`. Only if lists can change.
  std::uint64_t listen(const reply_route& route);
  bool has_changing_lists() const { return tenant_->tools.has_changing_lists(); }
  list_listeners& listeners() { return listeners_; }

  /// That call's reply can no longer be delivered. In the stateless era this cancels it.
  void note_disconnect(std::uint64_t number);

  const std::set<std::string_view>& negotiated() const { return options_.negotiated; }

  /// A transport that stops reading while there is none never has a call refused for a full
  /// mailbox.
  bool has_room() const;

  bool is_idle() const { return pending_.empty(); }

  /// Ends every pending call and listener. Each is still answered.
  void stop_calls();

  /// Replies no longer reach the client, and the log should say so.
  void note_peer_gone() { peer_gone_ = true; }

 private:
  struct pending_call {
    json id;
    json progress_token;
    mcp::era era;
    mcp::reply_form form;
    reply_route route;
    std::size_t request_bytes;
    call_log logged;
    std::optional<error_class> stopped_as;
    bool is_disconnected = false;
    std::optional<mcp::call> repeatable;  // Kept if the user could be asked about it.
    bool has_waited_for_user = false;
  };

  void reject(const mcp::rpc_error& error, const reply_route& route);
  std::variant<json, mcp::rpc_error> answer_directly(const mcp::request& request);
  mcp::features features_for(mcp::era era) const;
  std::variant<json, mcp::rpc_error> list(const mcp::request& request,
                                          const mcp::item_kind& kind) const;
  std::optional<std::uint64_t> start_listening(const mcp::request& request,
                                               const reply_route& route);
  std::optional<std::uint64_t> start_call(mcp::request request, std::size_t bytes,
                                          const reply_route& route);
  std::optional<failure> refusal_of(const std::string& name, std::size_t bytes);

  // These are in asking.cpp.
  bool may_ask_about(const mcp::request& request, const mcp::call& call, std::size_t bytes) const;
  /// Whether it has dealt with the call, which repeats one that the user was asked about.
  bool take_repeat(std::uint64_t number, const mcp::call& call, const json& params);
  /// Whether it has asked them, in place of giving that refusal.
  bool ask_user(std::uint64_t number, const failure& refusal);
  void take_answer(const mcp::response& answer);
  void follow_answer(std::uint64_t number, open_questions::entry asked, const json& answer);
  /// Ends a pending call, whether it runs or waits for the user.
  void stop(std::uint64_t number);

  // These are in side_questions.cpp.
  void asked(std::optional<std::uint64_t> number, side_question question) override;
  /// Null if it is open already, or too many are.
  open_side_question* open_question(side_question question);
  /// Of a call that ends. A yes or no is of use even then.
  void withdraw_forms(std::uint64_t number, const reply_route& route);
  void keep_for_repeat(std::uint64_t number, tool_result result);
  void take_side_answer(const mcp::response& answer);
  /// Whether it has dealt with the call, which repeats one that is under way.
  bool take_side_repeat(std::uint64_t number, const mcp::call& call, const json& params);
  void pass_on_answer(const side_question& question, const json& answer,
                      std::function<void()> then);

  call_log log_of(const std::string& name, const json& request_id, std::uint64_t number) const;
  void answered(std::uint64_t number, tool_result result,
                std::optional<steady_clock::time_point> started_at) override;
  void progressed(std::uint64_t number, const json& fields) override;
  std::optional<error_class> error_to_log(const pending_call& call,
                                          const tool_result& result) const;

  os::event_log& log_;
  std::shared_ptr<tenant_group> tenant_;
  options options_;  // It has every revision negotiated, since clients may share a pipe.
  std::unique_ptr<session_link> session_;
  list_listeners listeners_;
  std::string call_id_prefix_;
  std::uint64_t calls_started_ = 0;
  std::map<std::uint64_t, pending_call> pending_;  // By our own number: clients reuse their ids.
  std::size_t pending_bytes_ = 0;
  open_questions questions_;
  std::vector<open_side_question> side_questions_;
  bool can_ask_in_handshake_ = false;
  std::function<void(std::string)> send_request_;  // Where such a client hears us outside a call.
  bool peer_gone_ = false;
};

}  // namespace bulkhead
