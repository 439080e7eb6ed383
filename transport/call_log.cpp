#include "transport/call_log.hpp"

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t logged_id_bytes = 128;

}  // namespace

call_log::call_log(os::event_log& log, call_metrics* metrics, const std::string& tenant,
                   const std::string& tool, const json& request_id, std::string call_id)
    : log_(log), metrics_(metrics) {
  fields_["request_id"] = request_id.is_string()
                              ? json(abbreviated(request_id.get<std::string>(), logged_id_bytes))
                              : request_id;
  fields_["call_id"] = std::move(call_id);
  fields_["tenant"] = tenant;
  fields_["tool"] = tool;
  log_.write("tool_start", fields_);
}

void call_log::note_result(const json& structured) {
  fields_["truncated"] = structured.value("truncated", false);
  set_if_present(fields_, "budget_hit", get_if_present<std::string>(structured, "budget_hit"));
}

void call_log::end(std::optional<error_class> error, std::size_t reply_bytes,
                   std::optional<steady_clock::time_point> started_at) {
  fields_.emplace("truncated", false);
  fields_["result_bytes"] = reply_bytes;
  fields_["duration_ms"] = elapsed_since(received_at).count();
  if (error) fields_["error_class"] = name_of(*error);
  if (!error && fields_.contains("budget_hit"))
    fields_["error_class"] = name_of(error_class::fs_budget);
  log_.write(error ? "tool_fail" : "tool_end", fields_);
  if (metrics_ == nullptr) return;
  metrics_->record({fields_["tenant"].get_ref<const std::string&>(),
                    fields_["tool"].get_ref<const std::string&>(), error, received_at, started_at});
}

}  // namespace bulkhead
