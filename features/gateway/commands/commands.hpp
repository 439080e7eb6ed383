#pragma once

/// `bulkhead mcp`, and what `doctor` says of the catalog.

#include "app/checks.hpp"
#include "app/command_line.hpp"
#include "app/operator_context.hpp"
#include "features/gateway/catalog/catalog.hpp"

namespace bulkhead::cli {

struct manifest_options : options {
  std::string folder;
  std::vector<std::string> command;
  bool run = false;
  std::optional<std::string> url;
  std::optional<std::string> name;
  bool inline_refs = false;
  std::vector<std::string> secrets;
  std::vector<std::string> read_roots;
};

struct revision_options : options {
  std::string id;
  std::optional<std::string> other_id;
  std::string file;
  std::optional<std::string> approval_id;
  std::string state;
  bool withhold_invalid = false;
};

struct catalog_context : operator_context {
  using operator_context::operator_context;
  const bulkhead::catalog catalog{store, gateway_of(chosen), who};

  std::string revision_named(const std::string& written) const {
    return bulkhead::revision_named(store.read(), written);
  }
};

/// Each declares the subcommands of its file.
void add_server_commands(const command& mcp);
void add_import_command(const command& mcp);
void add_login_command(const command& mcp);

int mcp_manifest(const manifest_options& given);
int mcp_discover(const revision_options& given);
int mcp_validate(const revision_options& given);
int mcp_approve(const revision_options& given);
int mcp_transition(const revision_options& given);
int mcp_policy(const revision_options& given);
int mcp_list(const revision_options& given);
int mcp_show(const revision_options& given);
int mcp_diff(const revision_options& given);

/// Adds none until the catalog is in use.
void check_governance(checklist& checks, const settings& resolved);

}  // namespace bulkhead::cli
