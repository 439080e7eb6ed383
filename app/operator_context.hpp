#pragma once

#include "app/options.hpp"
#include "storage/registry.hpp"

namespace bulkhead::cli {

/// Take it before any change of user.
std::string operator_name();

/// What the commands that govern work with.
struct operator_context {
  explicit operator_context(const options& given);

  const std::string who;
  const settings chosen;
  const state_folder state;
  const registry store;
};

/// `--reason`, where a change must have one. Throws `usage_error`.
const std::string& required_reason(const options& given);

/// A `--hash` as people paste it. Throws `usage_error`.
std::string hash_from(const std::string& written, std::string_view flag);

}  // namespace bulkhead::cli
