#pragma once

#include "features/host/body_parser.hpp"
#include "features/host/host_commons.hpp"
#include "features/host/session_table.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// One tenant's endpoint of Streamable HTTP, with its sessions and its open requests.
/// It has actors only while it is awake, so one that is not in use costs little more than its
/// settings. For its loop's thread only.
class hosted_tenant : public std::enable_shared_from_this<hosted_tenant> {
 public:
  hosted_tenant(loop_commons& home, tenant_settings resolved)
      : home_(home), host_(home.host), settings_(std::move(resolved)) {}

  /// New calls go to a new group of actors if the settings differ. The old one sees its own calls
  /// out.
  void reconfigure(tenant_settings resolved);

  tenant_group& wake();
  /// Its sessions stay. It must be idle, and have no job that has yet to start.
  void sleep() { release_group(); }
  /// Empty while it sleeps or has a request open.
  std::optional<steady_clock::time_point> idle_since() const;

  /// For a request whose sender has been admitted.
  void serve(const exchange_ptr& exchange);

  enum class stream_kind { transfer, preview };
  /// The connection of such a request, which counts as open for as long as `place` is held. Let
  /// that go on the loop. The socket is shut down when the tenant's calls are stopped.
  struct taken_request {
    std::shared_ptr<const os::descriptor> socket;
    std::string received;
    exchange_ptr place;
  };
  /// Answers the request instead if too many are open.
  void take_over(const exchange_ptr& exchange, stream_kind kind,
                 std::function<void(taken_request)> then);

  /// `answer` gets the JSON-RPC reply. Gives what any thread may call if that is no longer wanted.
  std::function<void()> call_as_operator(const std::string& tool, json arguments,
                                         const std::function<void(http::response)>& answer);

  void stop_calls();
  /// Ends what has no end of its own: previews, and streams that wait for a list to change.
  void end_endless_requests();
  /// Stops its calls and ends its sessions. Its jobs go on, and none that is queued starts.
  void retire();
  /// Lets go of its actors at once, with no answers.
  void abandon();

  const tenant_settings& settings() const { return settings_; }
  const tenant_identity& identity() const { return settings_.tenant; }
  /// Null while it sleeps.
  const tenant_group* group() const { return group_.get(); }
  /// Those since the last time that this was asked.
  std::uint64_t take_call_count() { return std::exchange(calls_, 0); }
  steady_clock::time_point used_at() const { return used_at_; }
  std::size_t sessions() const { return sessions_.size(); }
  void end_longest_unused_session();

  /// What its uploads have written so far.
  const std::shared_ptr<std::atomic<std::uint64_t>> unnamed_bytes =
      std::make_shared<std::atomic<std::uint64_t>>();

 private:
  struct open_request {
    std::shared_ptr<connection> client;
    std::string session_id;
    std::uint64_t large_bytes = 0;
    std::size_t messages = 1;
    bool is_spare = false;  // Let in past the limit, in case it stops something.
    std::optional<stream_kind> kind;
    std::shared_ptr<const os::descriptor> socket;
  };

  const limit_settings& limits() const { return settings_.limits; }
  void start_group();
  void release_group();
  void end_streams();
  bool is_current() const;
  void cut_off(stream_kind kind);
  std::shared_ptr<connection> connect(std::set<std::string_view> negotiated = {});

  bool has_room(std::size_t spare) const;
  /// It counts as open until `held` is let go.
  open_request& note_open(std::vector<std::shared_ptr<void>>& held);
  std::optional<http::response> weigh(open_request& open, std::uint64_t bytes);
  bool has_rate_for_large_body();
  std::optional<http::response> refusal_of(open_request& open, const mcp::message& message,
                                           std::size_t batch_size);
  void open_stream(const exchange_ptr& exchange);
  void parse(const exchange_ptr& exchange, open_request& open);
  void dispatch(const exchange_ptr& exchange, open_request& open, parsed_body body);
  bool find_client(http_exchange& exchange, const mcp::request* request, open_request& open);

  session_table::session& begin_session();
  reply_route after_shedding_sessions(reply_route route) const;
  void delete_session(http_exchange& exchange);

  loop_commons& home_;
  host_commons& host_;
  tenant_settings settings_;
  std::shared_ptr<tenant_group> group_;
  rate_limit protocol_rate_{0};  // Of the messages that are not calls.
  rate_limit large_body_rate_{0};
  body_parser parser_{home_.loop.events, host_.parsing_threads};
  session_table sessions_{host_.sessions};
  session_table::session sessionless_;  // Many clients share it.
  std::list<open_request> open_;
  std::size_t open_messages_ = 0;
  std::uint64_t large_bytes_ = 0;
  std::uint64_t calls_ = 0;
  steady_clock::time_point used_at_;
};

}  // namespace bulkhead
