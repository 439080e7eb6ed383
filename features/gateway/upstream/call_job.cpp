#include "features/gateway/upstream/call_job.hpp"

#include <unistd.h>

#include "features/gateway/catalog/policy.hpp"
#include "messages/mcp.hpp"

namespace bulkhead {
namespace {

os::job_folder::claim claim_new(const os::job_folder& folder) {
  folder.create();
  return folder.try_claim({os::identify(::getpid()).value(), wall_clock_now()}).value();
}

/// Its texts as they are, and each other part as a line of JSON.
std::string output_of(const json& result) {
  std::string output;
  bool has_text = false;
  for (const auto& block : member(result, "content")) {
    const auto& text = member(block, "text");
    has_text |= text.is_string();
    output += text.is_string() ? text.get<std::string>() : to_line(block);
    if (!output.ends_with('\n')) output += '\n';
  }
  const auto& structure = member(result, "structuredContent");
  return has_text || structure.is_null() ? output : output + to_line(structure) + '\n';
}

}  // namespace

call_job::call_job(os::job_folder folder)
    : folder_(std::move(folder)), claim_(claim_new(folder_)) {}

call_job::~call_job() {
  end({.ending = os::ending::interrupted,
       .error = "the server that relayed this call has stopped"});
}

void call_job::finish(const tool_result& result) {
  if (result.relayed.contains("error"))
    return end({.exit_code = 1}, to_line(result.relayed["error"]) + '\n');
  const auto given =
      result.relayed.contains("result") ? result.relayed["result"] : mcp::call_result(result);
  end({.exit_code = member(given, "isError") == true ? 1 : 0}, output_of(given));
}

void call_job::cancel() {
  end({.ending = os::ending::cancelled});
}

void call_job::discard() {
  if (!has_ended_.exchange(true)) folder_.remove();
}

void call_job::end(os::command_exit exit, std::string_view output) try {
  if (has_ended_.exchange(true)) return;
  os::log_writer log{folder_.path(), 2 * upstream_policy::output_ceiling};
  log.append(output);
  log.sync();
  exit.ended_at = wall_clock_now();
  exit.output_bytes = output.size();
  folder_.record_exit(exit);
} catch (const std::system_error&) {
  // With no record, and its lock let go, it counts as lost.
}

}  // namespace bulkhead
