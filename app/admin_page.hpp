#pragma once

/// How a page for admins meets the server that it shows, so that neither knows the other.

#include "actors/runtime.hpp"
#include "app/part.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead::cli {

/// What the server knows of a tenant, or of one of a person's workspaces.
struct workspace_figures {
  std::string name;
  std::string id;
  std::string root;
  std::string trouble;  // Why it is not served.
  call_counts calls;
  std::size_t max_calls = 0;
  std::size_t max_jobs = 0;
  std::size_t sessions = 0;
  std::uint64_t calls_ended = 0;
  std::map<error_class, std::uint64_t> errors;
};

/// Its methods are for the loop's thread.
class admin_view {
 public:
  /// With a name, only the one that has it, if any does.
  virtual std::vector<workspace_figures> workspaces(
      const std::optional<std::string>& name) const = 0;
  /// Goes on with the server's load and actors, and those of that tenant.
  virtual void describe(const std::string& tenant, std::function<void(const json&)> then) = 0;
  /// Answers with the JSON-RPC reply.
  virtual void call_as_operator(const exchange_ptr& exchange, const workspace_figures& in,
                                const std::string& tool, json arguments) = 0;
  virtual std::shared_ptr<const settings> own_settings() const = 0;

  runtime& actors;
  const state_folder& state;
  const registry& grants;
  const part_list parts;
  const bool has_tenants;  // If not, it shows one person their own workspaces.

 protected:
  admin_view(runtime& actors, const state_folder& state, const registry& grants, part_list parts,
             bool has_tenants)
      : actors(actors), state(state), grants(grants), parts(parts), has_tenants(has_tenants) {}
  ~admin_view() = default;
};

/// All that is under a page's path, on one server.
class admin_site {
 public:
  virtual ~admin_site() = default;

  /// The page holds no data. It is also the body of the refusal that a browser gets, since one
  /// cannot send a token when it opens a page.
  virtual http::response front() const = 0;
  /// For what else a browser fetches by itself. False if this is no such request.
  virtual bool answer_anyone(const exchange_ptr& exchange) = 0;
  /// `who` is an admin, as the audit chain is to name them.
  virtual void answer(const exchange_ptr& exchange, const std::string& who) = 0;
};

struct admin_page {
  std::string_view path;
  /// The view outlives the site.
  std::unique_ptr<admin_site> (*open)(admin_view& server);
};

}  // namespace bulkhead::cli
