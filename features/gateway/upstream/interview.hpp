#pragma once

#include "features/gateway/catalog/upstream_setup.hpp"
#include "features/gateway/upstream/inbox.hpp"

namespace bulkhead {

struct no_lists : failure {
  no_lists(link_ending ending, const redactor& secrets)
      : failure(error_class::upstream_failed, "The server gave no lists: " + ending.text(secrets)),
        ending(std::move(ending)) {}

  link_ending ending;
};

/// Runs the server, fills in its lists and its version, and returns what it calls itself. It
/// blocks, and throws `no_lists`.
std::string interview(const upstream_setup& setup, manifest& described,
                      const std::stop_token& stop = {});

/// The nearest that `is_server_name` takes.
std::string server_name_from(std::string written);

}  // namespace bulkhead
