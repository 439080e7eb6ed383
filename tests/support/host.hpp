#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "support/server.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::testing {

/// A `[tenants.NAME]` table whose root, the folder NAME in the scratch, this makes.
std::string tenant_table(const scratch& place, const std::string& name,
                         const std::string& more = {});

/// `bulkhead host` as a child process, on a free port. Its end kills the process.
class hosted {
 public:
  explicit hosted(const scratch& place, const program_options& options = {});
  hosted(const hosted&) = delete;
  hosted& operator=(const hosted&) = delete;
  ~hosted();

  /// The same one each time. "--admin" is a name here too.
  const std::string& token_of(const std::string& tenant);

  http::response send(const http::request& request) const;
  /// A POST of the message to the tenant's path, with its token unless `headers` has another.
  http::request request_for(const std::string& tenant, const json& message,
                            http::header_list headers = {});
  http::response post(const std::string& tenant, const json& message,
                      http::header_list headers = {}) {
    return send(request_for(tenant, message, std::move(headers)));
  }
  tool_reply call(const std::string& tenant, const std::string& tool,
                  json arguments = json::object());
  tool_reply run(const std::string& tenant, const std::string& command) {
    return call(tenant, "shell_run", {{"command", command}});
  }
  std::string begin_session(const std::string& tenant);
  http::response get_as_admin(const std::string& path);

  /// To `/v1/tenants`, and whatever follows that.
  http::response ask_api(const std::string& method, const std::string& rest = {},
                         const json& body = {});
  /// Gives its fields. Its token is from then on that of `token_of`.
  json make_tenant(const std::string& name, json more = json::object());
  /// With the tenant's token, to what follows `/t/NAME/`.
  http::response ask_as(const std::string& tenant, const std::string& method,
                        const std::string& rest, std::string body = {});

  /// SIGHUP. Returns the event that tells how it went.
  json reload() const;
  int await_exit() { return testing::await_exit(std::exchange(pid_, 0)); }

  pid_t pid() const { return pid_; }
  const http::url& url() const { return url_; }

 private:
  const scratch& place_;
  pid_t pid_;
  http::url url_;
  std::map<std::string, std::string> tokens_;
};

/// One session of a tenant, to be spoken to as a server on stdio is. Each message is its own POST.
class http_session {
 public:
  http_session(hosted& host, const std::string& tenant);
  http_session(const http_session&) = delete;
  http_session& operator=(const http_session&) = delete;
  ~http_session();

  server* operator->() { return &client_; }
  server& operator*() { return client_; }

 private:
  void relay();
  void post(const std::string& line);

  http::url url_;
  http::request form_;
  os::pipe_ends requests_ = os::make_pipe();
  os::pipe_ends replies_ = os::make_pipe();
  server client_{std::move(requests_.write), std::move(replies_.read)};
  std::stop_source stop_;
  std::mutex writing_;
  std::mutex mutex_;
  std::condition_variable all_answered_;
  std::size_t open_ = 0;
  std::thread relay_;
};

/// A TCP connection, for what no HTTP client would send.
class raw_peer {
 public:
  explicit raw_peer(const http::url& to);

  void send(std::string_view bytes) const;
  void send(const http::request& request) const;
  /// Until the other end has taken nothing for a moment.
  void send_until_blocked() const;
  /// All that has come, once `wanted` is in it or the connection has ended.
  const std::string& await(std::string_view wanted);
  const std::string& await_end() { return await("what never comes"); }
  void finish_sending() const;
  void close() { socket_ = {}; }

 private:
  os::descriptor socket_;
  std::string received_;
};

/// A request of the stateless era, and the headers that go with it.
json stateless(json message);
http::header_list mirrored_headers(const json& message);

}  // namespace bulkhead::testing
