#include "features/host/previews/address.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/digest.hpp"
#include "messages/confinement.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t label_length = 20;

std::string origin_below(const http::url& domain, std::string_view port, std::string_view label) {
  return fmt::format("{}://{}-{}.{}", domain.is_secure ? "https" : "http", port, label,
                     domain.authority.text());
}

}  // namespace

std::optional<preview_address> preview_address::in(std::string_view host_header,
                                                   const http::url& domain) {
  preview_address found;
  const auto [after_port, error] =
      std::from_chars(host_header.begin(), host_header.end(), found.port);
  if (error != std::errc{} || after_port == host_header.end() || *after_port != '-')
    return std::nullopt;
  const auto host = http::authority::parse(host_header).value_or(http::authority{}).host;
  found.label = host.substr(host.find('-') + 1, label_length);
  if (host != fmt::format("{}-{}.{}", found.port, found.label, domain.authority.host))
    return std::nullopt;
  return found;
}

std::optional<preview_address> preview_address::of(const http::request& request,
                                                   const std::optional<http::url>& domain) {
  return domain ? in(request.headers.get("Host").value_or(""), *domain) : std::nullopt;
}

std::string preview_address::origin(const http::url& domain) const {
  return origin_below(domain, std::to_string(port), label);
}

std::string preview_label(const std::string& tenant_id) {
  return sha256(tenant_id).substr(0, label_length);
}

std::string preview_url_pattern(const http::url& domain, const std::string& tenant_id) {
  return origin_below(domain, port_placeholder, preview_label(tenant_id));
}

}  // namespace bulkhead
