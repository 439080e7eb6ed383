#include "features/host/commands/probed_host.hpp"

#include <fmt/core.h>

#include <sstream>

#include "app/options.hpp"
#include "app/smoke/probed_server.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

constexpr auto patience = probed_server::patience;

std::vector<std::string> on_free_port(std::vector<std::string> command) {
  command.insert(command.end(), {"--listen", "127.0.0.1:0"});
  return command;
}

http::header_list with_token(http::header_list headers, const std::string& token) {
  if (!token.empty()) headers.emplace_back("Authorization", "Bearer " + token);
  return headers;
}

}  // namespace

probed_host::probed_host(std::vector<std::string> command,
                         const std::vector<std::string>& environment)
    : process_(
          {.program = command.front(),
           .argv = on_free_port(command),
           .env = environment,
           .descriptors = {os::open_file("/dev/null", O_RDONLY).get(), errors_.fd(), errors_.fd()},
           .as_real_user = true}) {
  client_.emplace(http::url{
      .authority = listen_address(await_event({"server_start"}).at("listen"), "the host")});
}

json probed_host::await_event(std::initializer_list<std::string_view> names) {
  for (const auto start = steady_clock::now(); elapsed_since(start) < patience;) {
    const auto status = process_.await_exit(milliseconds{5});
    std::istringstream lines{errors_.text()};
    for (std::string line; std::getline(lines, line);) {
      auto event = json::parse(line, nullptr, false);
      for (const auto name : names) {
        if (member(event, "event") == json(name)) return event;
      }
    }
    if (status)
      throw std::runtime_error{fmt::format("the host exited with status {}: {}", *status,
                                           abbreviated(errors_.text(), 500))};
  }
  throw std::runtime_error{
      fmt::format("the host did not log {} within {}", *names.begin(), readable(patience))};
}

http::response probed_host::get(const std::string& path, const std::string& token) {
  return client_->send({"GET", path, with_token({}, token)}, {patience, 256 * mib});
}

http::response probed_host::post(const std::string& tenant, const std::string& token,
                                 const json& message, http::header_list headers) {
  headers.emplace_back("Content-Type", "application/json");
  auto whole = message;
  whole.update({{"jsonrpc", "2.0"}, {"id", fmt::format("{}1", smoke_id_prefix)}});
  return client_->send(
      {"POST", "/t/" + tenant + "/mcp", with_token(std::move(headers), token), to_line(whole)},
      {patience});
}

json probed_host::call(const std::string& tenant, const std::string& token, const std::string& tool,
                       json arguments) {
  for (int attempts = 1;; ++attempts) {
    const auto response =
        post(tenant, token,
             {{"method", "tools/call"}, {"params", {{"name", tool}, {"arguments", arguments}}}});
    auto reply = json::parse(response.body, nullptr, false);
    if (member(reply, "result").is_null()) {
      throw std::runtime_error{fmt::format("{} for {} was answered {}: {}", tool, tenant,
                                           response.status, abbreviated(response.body, 500))};
    }
    auto result = reply_from(std::move(reply["result"]));
    if (!result.is_error) return std::move(result.structured);
    const auto& wait =
        member(member(result.structured, "error"), "retry_after_ms");  // The tenant's rate.
    if (attempts == 3 || !wait.is_number() || process_.await_exit(milliseconds{wait.get<int>()})) {
      throw std::runtime_error{fmt::format("{} for {} failed: {}", tool, tenant, result.text)};
    }
  }
}

std::optional<int> probed_host::await_exit() {
  return process_.await_exit(patience);
}

}  // namespace bulkhead::cli
