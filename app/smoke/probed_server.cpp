#include "app/smoke/probed_server.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "app/options.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {

probed_server::probed_server(const std::vector<std::string>& command,
                             const std::vector<std::string>& environment)
    : process_({.program = command.front(),
                .argv = command,
                .env = environment,
                .descriptors = {requests_.read.get(), replies_.write.get(), errors_.fd()},
                .as_real_user = true}) {
  requests_.read = {};
  replies_.write = {};
}

json probed_server::ask(const std::string& method, json params) {
  if (broken_) throw std::runtime_error{*broken_};
  const auto id = fmt::format("{}{}", smoke_id_prefix, ++requests_sent_);
  send({{"id", id}, {"method", method}, {"params", std::move(params)}});
  auto response = await_response(id);
  if (response.contains("result")) return std::move(response["result"]);
  throw std::runtime_error{
      fmt::format("{} was refused: {}", method, to_line(member(response, "error")))};
}

void probed_server::initialize() {
  ask("initialize",
      {{"protocolVersion", mcp::tasks_revision},
       {"capabilities", json::object()},
       {"clientInfo", {{"name", "bulkhead-smoke"}, {"version", mcp::server_version}}}});
  send({{"method", "notifications/initialized"}});
}

call_reply probed_server::attempt(const std::string& tool, json arguments) {
  return reply_from(ask("tools/call", {{"name", tool}, {"arguments", std::move(arguments)}}));
}

json probed_server::call(const std::string& tool, json arguments) {
  auto reply = attempt(tool, std::move(arguments));
  if (reply.is_error) throw std::runtime_error{fmt::format("{} failed: {}", tool, reply.text)};
  return std::move(reply.structured);
}

std::optional<int> probed_server::stop() {
  if (!requests_.write) return process_.await_exit({});
  requests_.write = {};
  process_.send_signal(SIGTERM);
  return process_.await_exit(patience);
}

void probed_server::send(json message) {
  message["jsonrpc"] = "2.0";
  try {
    os::write_all(requests_.write.get(), to_line(message) + '\n');
  } catch (const std::system_error&) {
    give_up(account_of_end());
  }
}

json probed_server::await_response(const std::string& id) {
  const auto line = read_line(steady_clock::now() + patience);
  auto response = json::parse(line, nullptr, false);
  // tunnel-client closes the pipes at anything else, and we asked for no progress.
  if (member(response, "id") != id || response.contains("method")) {
    give_up("the server's output has what is not the reply: " + in_quotes(line));
  }
  return response;
}

std::string probed_server::read_line(steady_clock::time_point deadline) {
  for (;;) {
    std::string_view rest = unread_;
    auto line = framer_.take(rest);
    unread_.erase(0, unread_.size() - rest.size());
    if (line) return std::move(line->text);
    if (!os::await_readable(replies_.read.get(), deadline)) {
      give_up(fmt::format("the server did not answer within {}", readable(patience)));
    }
    unread_.resize(64 * kib);
    const auto size = ::read(replies_.read.get(), unread_.data(), unread_.size());
    unread_.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    if (unread_.empty()) give_up(account_of_end());
  }
}

void probed_server::give_up(const std::string& cause) {
  broken_ = cause;
  throw std::runtime_error{cause};
}

std::string probed_server::account_of_end() {
  const auto status = process_.await_exit(patience);
  std::string last_words;
  std::istringstream lines{standard_error()};
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with('{')) last_words = ": " + abbreviated(line, 500);
  }
  return status ? fmt::format("the server exited with status {}{}", *status, last_words)
                : "the server closed its pipes" + last_words;
}

}  // namespace bulkhead::cli
