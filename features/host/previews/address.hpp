#pragma once

/// A preview's host is PORT-LABEL below the preview domain, so each port of each tenant has an
/// origin of its own.

#include "messages/http.hpp"

namespace bulkhead {

struct preview_address {
  std::uint16_t port = 0;
  std::string label;

  /// Empty unless the host is below that domain and has that form.
  static std::optional<preview_address> in(std::string_view host_header, const http::url& domain);
  /// The same of its `Host`, on a host that may have no previews.
  static std::optional<preview_address> of(const http::request& request,
                                           const std::optional<http::url>& domain);
  std::string origin(const http::url& domain) const;
};

std::string preview_label(const std::string& tenant_id);

/// With `port_placeholder` for the port.
std::string preview_url_pattern(const http::url& domain, const std::string& tenant_id);

}  // namespace bulkhead
