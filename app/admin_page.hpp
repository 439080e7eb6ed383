#pragma once

/// How a page for admins meets the server that it shows, so that neither knows the other.

#include "storage/registry.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead::cli {

class admin_view {
 public:
  /// Goes on with the load, limits, actors and recent jobs of every tenant.
  virtual void describe(std::function<void(const json&)> then) = 0;
  /// The fields of every `part::summary`.
  virtual json summary() const = 0;
  virtual const registry& grants() const = 0;
  /// Answers with the JSON-RPC reply. False, with nothing sent, if there is no such tenant.
  virtual bool call_as_operator(const exchange_ptr& exchange, const std::string& tenant,
                                const std::string& tool, json arguments) = 0;

 protected:
  ~admin_view() = default;
};

struct admin_page {
  std::string_view path;
  /// For a GET of `path`. It holds no data, and is also the body of the refusal that a browser
  /// gets, since one cannot send a token when it opens a page.
  http::response (*front)();
  /// For any other request under `path`, once it is known to be an admin's.
  void (*answer)(const exchange_ptr& exchange, admin_view& server);
};

}  // namespace bulkhead::cli
