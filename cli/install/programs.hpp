#pragma once

/// The two programs that `install` deals with.

#include <optional>
#include <string>
#include <vector>

#include "config/service_settings.hpp"

namespace bulkhead::cli {

struct tunnel_client {
  /// `tunnel.client`, or else the first in PATH, or else where one is usually put.
  explicit tunnel_client(const tunnel_settings& tunnel);

  std::filesystem::path path;
  bool is_present = false;
  std::optional<std::string> problem;  // Why it is not the pinned one.
};

class systemd_unit {
 public:
  systemd_unit(service_scope scope, std::string name) : scope_(scope), name_(std::move(name)) {}

  // These throw `std::runtime_error`, with what systemctl said.

  struct condition {
    std::optional<std::string> problem;   // What keeps it from running, now or after a boot.
    std::optional<std::string> outdated;  // Which of its inputs has changed since it started.
  };
  condition inspect(const std::vector<std::filesystem::path>& inputs) const;

  void bring_up(bool restarts) const;
  void take_down() const;
  /// Does nothing unless it runs.
  void reload() const;

 private:
  std::string run(std::vector<std::string> words) const;

  service_scope scope_;
  std::string name_;
};

}  // namespace bulkhead::cli
