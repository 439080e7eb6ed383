#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "support/sandboxing.hpp"

namespace bulkhead::testing {

namespace fs = std::filesystem;

/// Whether the condition came true before a deadline that only a broken product reaches.
bool eventually(const std::function<bool()>& condition);

bool is_alive(pid_t pid);
std::string read_file(const fs::path& path);
void write_file(const fs::path& path, const std::string& bytes);

/// What `seq FIRST LAST` prints.
std::string numbered_lines(int first, int last);

/// A shell command that waits until `scratch::touch(name)`.
std::string until_exists(const std::string& name);

/// A private root, state folder and settings file. Its end kills every command started in it.
class scratch {
 public:
  explicit scratch(const std::string& settings = {});
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch();

  const fs::path base;
  const fs::path root = base / "root";
  const fs::path state = base / "state";
  const fs::path config = base / "config.toml";

  /// For the program: what it needs, and a marker by which its commands are found.
  std::vector<std::string> environment() const;

  void write(const std::string& name, const std::string& bytes) const {
    write_file(root / name, bytes);
  }
  void touch(const std::string& name) const { write(name, ""); }
  bool has_file(const std::string& name) const { return fs::exists(root / name); }
  std::string read(const std::string& name) const { return read_file(root / name); }

  /// Waits for a command to have written this many pids to a file in the root. See `pids_in`.
  std::vector<pid_t> await_pids(const std::string& name, std::size_t count = 1) const;

  /// The event log of every process so far.
  std::vector<json> events() const;

  /// Waits for an event that has these fields. Null if none comes.
  json await_event(const json& fields) const;
};

}  // namespace bulkhead::testing
