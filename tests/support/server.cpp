#include "support/server.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace bulkhead::testing {

tool_reply::tool_reply(const json& response) {
  if (!response.contains("result")) throw std::runtime_error{"no result: " + response.dump()};
  const auto& result = response["result"];
  structured = result.at("content").size() > 1 ? result.at("_meta").at("bulkhead/result")
                                               : result.at("structuredContent");
  text = result.at("content").at(0).at("text");
  if (result.at("isError")) error = structured.at("error").at("class");
}

json request(json id, const std::string& method, json params) {
  return {
      {"jsonrpc", "2.0"}, {"id", std::move(id)}, {"method", method}, {"params", std::move(params)}};
}

json call_request(json id, const std::string& tool, json arguments) {
  return request(std::move(id), "tools/call",
                 {{"name", tool}, {"arguments", std::move(arguments)}});
}

server::server(const scratch& place, const program_options& options, int log)
    : server(place, {"serve"}, options, log) {}

server::server(const scratch& place, const std::vector<std::string>& arguments,
               const program_options& options, int log) {
  auto requests = os::make_pipe();
  auto replies = os::make_pipe();
  const auto nowhere = os::open_file("/dev/null", O_WRONLY);
  pid_ = start_program(place, arguments, options,
                       {requests.read.get(), replies.write.get(), log >= 0 ? log : nowhere.get()});
  input_ = std::move(requests.write);
  output_ = std::move(replies.read);
}

server::~server() {
  if (pid_ != 0) stop(SIGKILL);
}

void server::send_bytes(const std::string& bytes) const {
  os::write_all(input_.get(), bytes);
}

std::optional<json> server::read_message() {
  std::size_t end = 0;
  while ((end = unparsed_.find('\n')) == std::string::npos) {
    pollfd readable{output_.get(), POLLIN, 0};
    if (::poll(&readable, 1, 60'000) != 1) throw std::runtime_error{"the server did not answer"};
    std::array<char, 65536> block{};
    const auto size = ::read(output_.get(), block.data(), block.size());
    if (size <= 0) return std::nullopt;
    unparsed_.append(block.data(), static_cast<std::size_t>(size));
  }
  auto message = json::parse(unparsed_.substr(0, end));
  unparsed_.erase(0, end + 1);
  return message;
}

std::optional<json> server::receive() {
  if (passed_over_.empty()) return read_message();
  auto message = std::move(passed_over_.front());
  passed_over_.pop_front();
  return message;
}

json server::response_to(const json& id) {
  for (std::size_t index = 0;; ++index) {
    if (index == passed_over_.size()) {
      auto next = read_message();
      if (!next) throw std::runtime_error{"the server ended without answering " + id.dump()};
      passed_over_.push_back(std::move(*next));
    }
    const auto entry = passed_over_.begin() + static_cast<std::ptrdiff_t>(index);
    if (!entry->contains("id") || entry->at("id") != id) continue;
    auto response = std::move(*entry);
    passed_over_.erase(entry);
    return response;
  }
}

json server::ask(const std::string& method, json params) {
  send(request(++next_id_, method, std::move(params)));
  return response_to(next_id_);
}

int server::begin(const std::string& tool, json arguments) {
  send(call_request(++next_id_, tool, std::move(arguments)));
  return next_id_;
}

tool_reply server::call(const std::string& tool, json arguments) {
  return await(begin(tool, std::move(arguments)));
}

void server::cancel(const json& id) const {
  send(
      {{"jsonrpc", "2.0"}, {"method", "notifications/cancelled"}, {"params", {{"requestId", id}}}});
}

tool_reply server::run(const std::string& command, json arguments) {
  arguments["command"] = command;
  return call("shell_run", std::move(arguments));
}

std::string server::start(const std::string& command, json arguments) {
  arguments["command"] = command;
  const auto started = call("job_start", std::move(arguments));
  if (!started.error.empty()) throw std::runtime_error{started.text};
  return started.string("job_id");
}

tool_reply server::await_end(const std::string& job) {
  std::optional<tool_reply> reply;
  eventually([&] {  // A wait also returns at a prompt, and an editor has a short one as it exits.
    return reply.emplace(call("job_status", {{"job_id", job}, {"wait_ms", 30'000}}))["activity"] !=
           "waiting";
  });
  return *reply;
}

tool_reply server::await_output(const std::string& job, const std::string& pattern,
                                json arguments) {
  arguments.update({{"job_id", job}, {"until", pattern}, {"wait_ms", 30'000}});
  return call("job_output", std::move(arguments));
}

std::string server::output(const std::string& job, json arguments) {
  arguments["job_id"] = job;
  for (std::string joined;;) {
    const auto page = call("job_output", arguments);
    joined += page.string("text");
    if (page["eof"]) return joined;
    if (page["next_offset"] == page["offset"]) throw std::runtime_error{"stuck: " + page.text};
    arguments["offset"] = page["next_offset"];
  }
}

std::vector<json> server::finish() {
  close_input();
  std::vector<json> rest;
  while (auto message = receive()) rest.push_back(std::move(*message));
  return rest;
}

int server::await_exit() {
  return testing::await_exit(std::exchange(pid_, 0));
}

int server::stop(int signal) {
  ::kill(pid_, signal);
  return await_exit();
}

}  // namespace bulkhead::testing
