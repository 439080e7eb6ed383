#pragma once

#include "actors/runtime.hpp"
#include "features/host/body_parser.hpp"
#include "features/host/session_table.hpp"
#include "features/host/settings/tenancy.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

class hosted_tenant;

/// What a host's tenants share.
struct host_commons {
  runtime& actors;
  const state_folder& state;
  const os::keeper_program& keeper;
  host_settings rules;
  settings top_level;  // Less the host's own tables.
  std::map<std::string, std::shared_ptr<hosted_tenant>, std::less<>> tenants;
  tenant_troubles troubles;
  call_metrics metrics;
  std::size_t sessions = 0;
  std::size_t open_requests = 0;
  std::size_t busy_tenants = 0;  // Those with an open request.
  bool is_draining = false;
  os::worker_pool parsing_threads{4};
};

/// One tenant's endpoint of Streamable HTTP, with its sessions and its open requests.
class hosted_tenant : public std::enable_shared_from_this<hosted_tenant> {
 public:
  hosted_tenant(host_commons& host, const tenant_settings& resolved);

  /// New calls go to a new group of actors if the settings differ. The old one sees its own calls
  /// out.
  void reconfigure(const tenant_settings& resolved);

  /// For a request whose sender has been admitted.
  void serve(const exchange_ptr& exchange);

  /// Answers with the JSON-RPC reply.
  void call_as_operator(const exchange_ptr& exchange, const std::string& tool, json arguments);

  void stop_calls();
  /// Ends the streams that only wait for a list to change.
  void end_streams();
  /// Stops its calls and ends its sessions. Its jobs go on, and none that is queued starts.
  void retire();
  /// Lets go of its actors at once, with no answers.
  void abandon();

  const tenant_identity& identity() const { return identity_; }
  const tenant_group& group() const { return *group_; }
  std::size_t sessions() const { return sessions_.size(); }

 private:
  struct open_request {
    std::shared_ptr<connection> client;
    std::string session_id;
    std::uint64_t large_bytes = 0;
    std::size_t messages = 1;
    bool is_spare = false;  // Let in past the limit, in case it stops something.
  };

  const limit_settings& limits() const { return group_->place.settings.limits; }
  std::shared_ptr<connection> connect(std::set<std::string_view> negotiated = {});

  bool has_room(std::size_t spare) const;
  open_request& note_open(http_exchange& exchange);
  std::optional<http::response> weigh(open_request& open, std::uint64_t bytes);
  bool has_rate_for_large_body();
  std::optional<http::response> refusal_of(open_request& open, const mcp::message& message,
                                           std::size_t batch_size);
  void open_stream(const exchange_ptr& exchange);
  void parse(const exchange_ptr& exchange, open_request& open);
  void dispatch(const exchange_ptr& exchange, open_request& open, parsed_body body);
  bool find_client(http_exchange& exchange, const mcp::request* request, open_request& open);

  const session_table::session& begin_session();
  void delete_session(http_exchange& exchange);

  host_commons& host_;
  tenant_identity identity_;
  std::shared_ptr<tenant_group> group_;
  rate_limit protocol_rate_{0};  // Of the messages that are not calls.
  rate_limit large_body_rate_{0};
  body_parser parser_{host_.actors.loop, host_.parsing_threads};
  session_table sessions_{host_.sessions};
  std::shared_ptr<connection> sessionless_;  // Many clients share it. Made when first needed.
  std::list<open_request> open_;
  std::size_t open_messages_ = 0;
  std::uint64_t large_bytes_ = 0;
};

}  // namespace bulkhead
