#include "features/console/page_files.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/random_id.hpp"

namespace bulkhead::console {
namespace {

using namespace std::string_view_literals;

constexpr auto files = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "page_files.inc"
});

std::string_view text_of(std::string_view name) {
  const auto* found =
      std::ranges::find_if(files, [&](const auto& each) { return each.first == name; });
  return found == files.end() ? "" : found->second;
}

}  // namespace

// A tenant's files are on a host's origin too, so the origin alone makes no script trusted.
http::response front_page() {
  const auto nonce = os::random_token(24);
  return {
      200,
      {{"Content-Type", "text/html; charset=utf-8"},
       {"Referrer-Policy", "no-referrer"},
       {"Cross-Origin-Opener-Policy", "same-origin"},
       {"Content-Security-Policy",
        fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                    "connect-src 'self'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                    nonce)}},
      boost::replace_all_copy(std::string{text_of("console.html")}, "{nonce}", nonce)};
}

http::response page_file(std::string_view name) {
  const auto text = text_of(name);
  if (text.empty() || name.ends_with(".html")) return http::refusal(404, "There is nothing here.");
  return {200,
          {{"Content-Type",
            name.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8"}},
          std::string{text}};
}

}  // namespace bulkhead::console
