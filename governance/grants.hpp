#pragma once

/// What the user has allowed beyond the sandbox. docs/storage.md describes the records.

#include "governance/audit.hpp"
#include "messages/confinement.hpp"

namespace bulkhead {

/// A path that a workspace's commands may read or write.
struct grant {
  std::string root;  // The workspace's first, or empty for every workspace.
  std::string path;
  bool writes = false;

  json fields() const;
};

/// It replaces one for the same workspace and path.
void add_grant(const registry& store, const grant& given, const std::string& who);
/// Throws `failure` if there is none.
void revoke_grant(const registry& store, const grant& given, const std::string& who);

/// The workspace's own, and then those for every workspace.
std::vector<grant> grants_for(const registry& store, const std::string& root);
granted_paths paths_of(const std::vector<grant>& grants);

/// One command that an agent wants to run outside the sandbox.
struct outside_request {
  std::string root;
  std::string text;  // All that the user must see.
  std::string hash;  // Of all that decides what it does.
};

/// Uses up the user's leave to run it. `has_said_yes` if they have just given that through the
/// client. With no leave, it throws a `failure` that `asks` for it.
void use_leave(const registry& store, const outside_request& wanted, bool has_said_yes,
               const std::string& allow_flags);

/// Those that wait for an answer or, having one, to be used. Oldest first.
std::vector<json> open_requests(const registry::transaction& view);
/// Throws `failure` unless it is one of those.
json open_request(const registry::transaction& view, const std::string& id);
void answer_request(const registry& store, const std::string& id, bool is_allowed,
                    const std::string& who);

}  // namespace bulkhead
