#pragma once

#include "app/checks.hpp"
#include "app/command_line.hpp"

namespace bulkhead::cli {

inline constexpr const char* host_as_root =
    "the host refuses to stay root: set `user` to an account that owns the tenants' roots and "
    "nothing else";

void add_host(const command& top);
void add_tenant(const command& top);

/// Whether `bulkhead host` would start, who could get in, and whether one is running.
void check_host(checklist& checks, const settings& resolved);
void smoke_host(checklist& checks, smoke_fixture& common);

}  // namespace bulkhead::cli
