#include "transport/known_call.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

using mcp::error_code;
using mcp::reply_form;

std::optional<mcp::rpc_error> check_tool(const mcp::request& request, mcp::call& call,
                                         const toolbox& tools) {
  const auto traits = tools.get(call.name);
  if (call.form == reply_form::new_task && !traits.gives_task) {
    return mcp::rpc_error{request.id, error_code::method_not_found,
                          fmt::format("{} does not run as a task. job_start does.", call.name)};
  }
  if (traits.is_relayed)
    call.form =
        traits.has_output_schema ? reply_form::relayed_typed_tool : reply_form::relayed_tool;
  return std::nullopt;
}

std::optional<mcp::rpc_error> check_other_item(const mcp::request& request, mcp::call& call,
                                               const toolbox& tools) {
  const auto& kind = *mcp::kind_with(&mcp::item_kind::use_method, call.name);
  const auto& name = call.arguments[kind.use_key()].get_ref<const std::string&>();
  if (tools.find(kind, name)) return std::nullopt;
  const bool has_own_code = call.form == reply_form::resource && request.era == mcp::era::handshake;
  return mcp::rpc_error{
      request.id,
      has_own_code ? error_code::resource_not_found : error_code::invalid_params,
      fmt::format("Unknown {} {}: nothing that an operator has approved covers it.", kind.noun,
                  in_quotes(name)),
      {{kind.use_key(), abbreviated(name, 2 * kib)}}};
}

}  // namespace

std::variant<mcp::call, mcp::rpc_error> known_call(mcp::request& request, const toolbox& tools,
                                                   mcp::features offered) try {
  if (!offered.every_kind && request.method != "tools/call" &&
      !request.method.starts_with("tasks/"))
    return mcp::unknown_method(request);
  auto decoded = mcp::decode_call(request, offered.tasks);
  auto* call = std::get_if<mcp::call>(&decoded);
  if (call == nullptr) return decoded;
  std::optional<mcp::rpc_error> error;
  if (call->is_tool_call()) error = check_tool(request, *call, tools);
  if (call->form == reply_form::prompt || call->form == reply_form::resource)
    error = check_other_item(request, *call, tools);
  if (error) return *error;
  return decoded;
} catch (const failure& refused) {
  const bool is_of_request =
      refused.kind == error_class::not_found || refused.kind == error_class::invalid_argument;
  return mcp::rpc_error{request.id,
                        is_of_request ? error_code::invalid_params : error_code::internal_error,
                        refused.message};
}

}  // namespace bulkhead
