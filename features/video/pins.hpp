#pragma once

/// The machine's programs that first-party tools may run, each bound to a hash.

#include "governance/audit.hpp"

namespace bulkhead {

struct pin {
  std::string name;
  std::string path;  // Free of links.
  std::string sha256;
  std::string version;

  json fields() const {
    return {{"name", name}, {"path", path}, {"sha256", sha256}, {"version", version}};
  }
};

void set_pin(const registry& store, const pin& program, const std::string& who);

/// Hashes the program again. Throws `denied` if its pin is missing or stale.
pin checked_pin(const registry& store, const std::string& name);

}  // namespace bulkhead
