#pragma once

#include <filesystem>
#include <stop_token>
#include <thread>

#include "base/descriptor.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead::cli {

/// Turns Ctrl-C and its like into a stop, so that what is half done is cleared away. Make it before
/// any other thread.
class interruption {
 public:
  interruption();

  std::stop_token token() const { return stop_.get_token(); }

  /// A line from the terminal, trimmed and in lower case. Empty if none comes.
  std::string ask(std::string_view question) const;

 private:
  os::descriptor signals_;
  std::stop_source stop_;
  std::jthread listener_;
};

/// Where one server is put together. It goes with all that is left in it, and while it lasts no
/// other command works on that name. Its path is always the same, as builds write that into their
/// files.
class staging_folder {
 public:
  /// Throws `failure` if another command has it.
  staging_folder(const state_folder& state, const std::string& name);
  staging_folder(const staging_folder&) = delete;
  staging_folder& operator=(const staging_folder&) = delete;
  ~staging_folder();

  std::filesystem::path operator/(const char* part) const { return path_ / part; }

 private:
  std::filesystem::path path_;
  os::descriptor lock_;
};

}  // namespace bulkhead::cli
