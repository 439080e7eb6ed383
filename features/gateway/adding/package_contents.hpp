#pragma once

/// What a package says of itself. Errors throw `failure`.

#include <filesystem>

#include "features/gateway/adding/source.hpp"

namespace bulkhead::cli {

enum class language { node, python, other };

/// Where in a package's folder those are installed.
inline constexpr const char* python_packages = ".packages";

/// `program` may be empty, here and below.
language language_of(const std::filesystem::path& folder, const std::string& program);
bool has_node_dependencies(const std::filesystem::path& folder);

struct found_program {
  std::string path;  // In the package.
  bool needs_interpreter = false;
  std::string version;
};

/// The one that is named, or else the one that npx or uvx would run.
found_program program_in(const std::filesystem::path& package, const server_source& source,
                         language written_in, const std::string& program);

}  // namespace bulkhead::cli
