#pragma once

#include <list>

#include "base/event_log.hpp"
#include "base/file_watcher.hpp"
#include "base/offloader.hpp"
#include "features/a2a/methods.hpp"
#include "governance/tokens.hpp"
#include "transport/http/server.hpp"

namespace bulkhead::a2a {

/// The inbox over HTTP. It is given no runtime, so nothing that arrives can run.
/// For the loop's thread, which must not run again after its end.
class server {
 public:
  server(os::event_loop& loop, os::event_log& log, const registry& grants,
         const a2a_settings& limits, const http::authority& address);
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  ~server();

  http::authority address() const { return http_.address(); }

 private:
  struct stream {
    exchange_ptr exchange;
    std::string task_id;
    json request_id;
    bool is_being_checked = false;
    bool is_due = false;  // The inbox has changed since that check began.
  };

  void route(const exchange_ptr& exchange);
  std::optional<std::string> caller_of(const http_exchange& exchange);
  void admit(const exchange_ptr& exchange);
  void dispatch(const exchange_ptr& exchange, const std::string& caller);
  void deliver(const exchange_ptr& exchange, const answer& ready);
  void check(const std::shared_ptr<stream>& open);
  void end(const std::shared_ptr<stream>& open, const std::vector<std::string>& last);
  void recheck_streams();

  os::event_loop& loop_;
  os::event_log& log_;
  token_finder tokens_;
  const inbox tasks_;
  /// By caller, as the use count.
  std::map<std::string, std::shared_ptr<void>> open_requests_;
  std::list<std::shared_ptr<stream>> streams_;
  os::file_watcher watcher_;
  os::subscription doorbell_;
  os::subscription next_recheck_;
  http_server http_;
  os::worker_pool worker_{1};
  os::offloader background_{loop_, worker_};
};

}  // namespace bulkhead::a2a
