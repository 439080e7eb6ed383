#pragma once

/// The core's subcommands. Each is in the file of its name.

#include "app/command_line.hpp"

namespace bulkhead::cli {

void add_serve(const command& top);
void add_token(const command& top);
void add_call(const command& top);
void add_jobs(const command& top);
void add_changes(const command& top);
void add_allow(const command& top);
void add_approval(const command& top);
void add_audit(const command& top);
void add_protocols(const command& top);
void add_smoke(const command& top);
void add_doctor(const command& top);
void add_install(const command& top);
void add_client_config(const command& top);

}  // namespace bulkhead::cli
