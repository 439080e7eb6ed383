#pragma once

#include <deque>
#include <optional>
#include <string>

#include "support/program.hpp"

namespace bulkhead::testing {

/// A tool's result. Indexing it reads `structuredContent`, and gives null for what is absent.
struct tool_reply {
  explicit tool_reply(const json& response);

  json operator[](const char* field) const { return structured.value(field, json{}); }
  std::string string(const char* field) const { return structured.at(field); }

  json structured;
  std::string text;
  std::string error;  // The class, or empty if the call succeeded.
};

json request(json id, const std::string& method, json params = json::object());
json call_request(json id, const std::string& tool, json arguments = json::object());

/// `bulkhead serve` as a child process, spoken to in raw JSON-RPC. Its end kills the process.
class server {
 public:
  /// Its stderr goes to `log`, or else nowhere.
  explicit server(const scratch& place, const program_options& options = {}, int log = -1);
  /// Another subcommand that speaks on stdio.
  server(const scratch& place, const std::vector<std::string>& arguments,
         const program_options& options, int log);

  /// Whatever is at the other ends of these pipes.
  server(os::descriptor input, os::descriptor output)
      : input_(std::move(input)), output_(std::move(output)) {}
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  ~server();

  void send_bytes(const std::string& bytes) const;
  void send(const json& message) const { send_bytes(message.dump() + '\n'); }

  /// The next message not yet taken. Empty once the server has closed its output.
  std::optional<json> receive();

  /// Waits for the response with this id, and leaves other messages for later.
  json response_to(const json& id);

  json ask(const std::string& method, json params = json::object());

  /// Sends a call and returns its request id.
  int begin(const std::string& tool, json arguments = json::object());
  tool_reply await(int id) { return tool_reply{response_to(id)}; }
  tool_reply call(const std::string& tool, json arguments = json::object());
  void cancel(const json& id) const;

  /// `shell_run`
  tool_reply run(const std::string& command, json arguments = json::object());

  /// `job_start`. Returns the job's id.
  std::string start(const std::string& command, json arguments = json::object());
  tool_reply status(const std::string& job) { return call("job_status", {{"job_id", job}}); }
  tool_reply await_end(const std::string& job);

  /// Waits for a line of the job's output to match.
  tool_reply await_output(const std::string& job, const std::string& pattern,
                          json arguments = json::object());

  /// Every page of an ended job's output, joined.
  std::string output(const std::string& job, json arguments = json::object());

  /// Closes its input, and returns every message that has not been taken.
  std::vector<json> finish();

  void close_input() { input_ = {}; }
  void close_output() { output_ = {}; }
  int await_exit();
  int stop(int signal);

  pid_t pid() const { return pid_; }
  int input_fd() const { return input_.get(); }

 private:
  std::optional<json> read_message();

  os::descriptor input_;
  os::descriptor output_;
  pid_t pid_ = 0;
  int next_id_ = 1000;
  std::string unparsed_;
  std::deque<json> passed_over_;
};

}  // namespace bulkhead::testing
