#pragma once

/// The subcommands. Each is in the file or folder of its name, and returns the process's exit
/// status.

#include "app/options.hpp"

namespace bulkhead::cli {

int serve(const options& given);
int host(const options& given);
int token_create(const options& given);
int token_list(const options& given);
int token_revoke(const options& given);
int mcp_manifest(const options& given);
int mcp_discover(const options& given);
int mcp_validate(const options& given);
int mcp_approve(const options& given);
int mcp_transition(const options& given);
int mcp_policy(const options& given);
int mcp_list(const options& given);
int mcp_show(const options& given);
int mcp_diff(const options& given);
int approval_issue(const options& given);
int approval_list(const options& given);
int approval_revoke(const options& given);
int audit_list(const options& given);
int audit_verify(const options& given);
int audit_trim(const options& given);
int acp_relay(const options& given);
int acp_set_policy(const options& given);
int a2a_serve(const options& given);
int a2a_inbox(const options& given);
int a2a_show(const options& given);
int a2a_reject(const options& given);
int a2a_reply(const options& given);
int protocols_status(const options& given);
int tool_serve_mcp(const options& given);
int tool_pin(const options& given);
int call(const options& given);
int jobs_list(const options& given);
int jobs_status(const options& given);
int jobs_output(const options& given);
int jobs_cancel(const options& given);
int smoke(const options& given);
int doctor(const options& given);
int install(const options& given);
int client_config(const options& given);

}  // namespace bulkhead::cli
