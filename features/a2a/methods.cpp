#include "features/a2a/methods.hpp"

#include <fmt/core.h>

namespace bulkhead::a2a {
namespace {

/// A page ends early once it is this large.
constexpr std::size_t max_page_bytes = 4 * mib;
constexpr std::string_view token_prefix = "before-";

/// Tokens compare as text in the order of the list, reversed.
std::string token_after(const task& last) {
  return fmt::format("{}{}-{}", token_prefix, iso8601(last.updated_at), last.id);
}

json list_tasks(const inbox& tasks, const std::string& caller, const request& asked) {
  const auto& query = asked.query;
  if (!query.page_token.empty() && !query.page_token.starts_with(token_prefix))
    throw error{error_code::invalid_params, "`pageToken` is not a nextPageToken of this list."};
  auto matches = tasks.list(caller);
  std::erase_if(matches, [&](const task& each) {
    return (query.context_id && query.context_id != each.context_id) ||
           (query.state && query.state != wire_name_of(each.state)) ||
           query.changed_since > iso8601(each.updated_at);
  });
  json page{{"tasks", json::array()},
            {"nextPageToken", ""},
            {"pageSize", query.page_size},
            {"totalSize", matches.size()}};
  std::size_t bytes = 0;
  for (auto each = matches.begin(); each != matches.end(); ++each) {
    if (!query.page_token.empty() && token_after(*each) >= query.page_token) continue;
    if (page["tasks"].size() == query.page_size || bytes > max_page_bytes) {
      page["nextPageToken"] = token_after(each[-1]);
      break;
    }
    const bool wants_content = asked.view.has_artifacts || asked.view.history_length != 0;
    auto whole = wants_content ? tasks.get(caller, each->id) : whole_task{*each};
    bytes += to_line(page["tasks"].emplace_back(
                         encode(whole.task, std::move(whole.content), asked.view)))
                 .size();
  }
  return page;
}

void carry_out(const inbox& tasks, const std::string& caller, const request& asked, answer& out) {
  using kind = request::kind;
  if (asked.method == kind::list)
    return out.messages.push_back(encode_result(out.id, list_tasks(tasks, caller, asked)));
  auto [found, content] = asked.method == kind::send     ? tasks.accept(caller, asked.message)
                          : asked.method == kind::cancel ? tasks.cancel(caller, asked.task_id)
                                                         : tasks.get(caller, asked.task_id);
  if (asked.method == kind::subscribe && found.is_final())
    throw error{unsupported_operation, "That task has ended. GetTask has its result."};
  auto result = encode(found, std::move(content), asked.view);
  if (asked.method == kind::send || asked.streams) result = {{"task", std::move(result)}};
  out.messages.push_back(encode_result(out.id, result));
  out.is_stream = asked.streams;
  if (asked.streams && !found.is_final()) out.awaited_task = found.id;
}

/// The cause may name the operator's files.
std::string error_for(const json& id, const std::exception& thrown) {
  const auto* failed = dynamic_cast<const failure*>(&thrown);
  if (failed != nullptr && failed->kind != error_class::storage_failed)
    return encode_error(id, *failed);
  return encode_error(
      id, {error_class::storage_failed, "The inbox cannot be used. Tell its operator."});
}

}  // namespace

answer answer_request(const inbox& tasks, const std::string& caller, std::string_view version,
                      std::string body, bool may_stream) {
  answer out;
  try {
    const auto parsed = mcp::parse(mcp::frame_of(std::move(body)));
    if (const auto* refused = std::get_if<mcp::rpc_error>(&parsed)) {
      out.id = refused->id;
      throw error{refused->code, refused->message};
    }
    const auto& envelope = std::get<json>(parsed);
    if (const auto& id = member(envelope, "id"); id.is_primitive()) out.id = id;
    const auto asked = decode(envelope, version);
    if (asked.streams && !may_stream)
      throw overloaded("You have too many requests and streams open.");
    carry_out(tasks, caller, asked, out);
  } catch (const std::exception& thrown) {
    out.messages = {error_for(out.id, thrown)};
  }
  return out;
}

std::vector<std::string> rest_of_stream(const inbox& tasks, const std::string& task_id,
                                        const json& request_id) try {
  if (tasks.is_waiting(task_id)) return {};
  const auto [ended, content] = tasks.get({}, task_id);
  std::vector<std::string> messages;
  for (const auto& each : last_events(ended, content.artifacts))
    messages.push_back(encode_result(request_id, each));
  return messages;
} catch (const std::exception& thrown) {
  return {error_for(request_id, thrown)};
}

}  // namespace bulkhead::a2a
