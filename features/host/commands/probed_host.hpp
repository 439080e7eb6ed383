#pragma once

#include <optional>

#include "base/child.hpp"
#include "messages/http.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::cli {

/// A host as its clients see it, on a port that the kernel chose. Throws `std::runtime_error`.
class probed_host {
 public:
  probed_host(std::vector<std::string> command, const std::vector<std::string>& environment);

  http::response get(const std::string& path, const std::string& token = {});
  http::response post(const std::string& tenant, const std::string& token, const json& message,
                      http::header_list headers = {});

  /// The `structuredContent` of a call that must succeed.
  json call(const std::string& tenant, const std::string& token, const std::string& tool,
            json arguments = json::object());

  /// Waits for the host to log one of these events, and returns it.
  json await_event(std::initializer_list<std::string_view> names);
  void send_signal(int signal) const { process_.send_signal(signal); }
  std::optional<int> await_exit();

 private:
  os::output_capture errors_;
  os::child process_;
  std::optional<os::http_client> client_;
};

}  // namespace bulkhead::cli
