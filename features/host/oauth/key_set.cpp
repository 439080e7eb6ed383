#include "features/host/oauth/key_set.hpp"

#include <cjose/jws.h>

#include <algorithm>
#include <map>

#include "base/descriptor.hpp"
#include "base/json_text.hpp"
#include "base/shared_library.hpp"
#include "base/utf8.hpp"
#include "transport/http/client.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t least_rsa_bits = 2048;
const std::map<std::string, std::string> algorithm_of_curve{
    {"P-256", "ES256"}, {"P-384", "ES384"}, {"P-521", "ES512"}};

struct jose_functions {
  os::shared_library library{"libcjose.so.0", "install the package libcjose0"};
  BULKHEAD_IMPORT(library, cjose_jwk_import);
  BULKHEAD_IMPORT(library, cjose_jwk_get_keysize);
  BULKHEAD_IMPORT(library, cjose_jwk_release);
  BULKHEAD_IMPORT(library, cjose_jws_import);
  BULKHEAD_IMPORT(library, cjose_jws_verify);
  BULKHEAD_IMPORT(library, cjose_jws_release);
};

const jose_functions& jose() {
  static const jose_functions loaded;
  return loaded;
}

/// Null if it is not valid, or of a kind that we do not take, such as a shared secret.
std::shared_ptr<cjose_jwk_t> import_key(const json& jwk) {
  const auto type = text_at(jwk, "kty");
  if (type != "RSA" && !(type == "EC" && algorithm_of_curve.contains(text_at(jwk, "crv"))))
    return nullptr;
  json public_part;
  for (const auto* name : {"kty", "n", "e", "crv", "x", "y"})
    public_part[name] = text_at(jwk, name);
  const auto text = to_line(public_part);
  std::shared_ptr<cjose_jwk_t> key{jose().cjose_jwk_import(text.data(), text.size(), nullptr),
                                   jose().cjose_jwk_release};
  if (type == "RSA" && jose().cjose_jwk_get_keysize(key.get(), nullptr) < least_rsa_bits)
    return nullptr;
  return key;
}

bool is_signed_by(const cjose_jwk_t* key, std::string_view token) {
  const std::unique_ptr<cjose_jws_t, void (*)(cjose_jws_t*)> parsed{
      jose().cjose_jws_import(token.data(), token.size(), nullptr), jose().cjose_jws_release};
  return parsed && jose().cjose_jws_verify(parsed.get(), key, nullptr);
}

}  // namespace

key_set::key_set(std::string_view document) {
  const auto parsed = json::parse(document, nullptr, false);
  for (const auto& jwk : member(parsed, "keys")) {
    const auto handle = import_key(jwk);
    if (!handle || text_at(jwk, "use") == "enc") continue;
    const bool is_rsa = jwk["kty"] == "RSA";
    const auto algorithm = is_rsa ? text_at(jwk, "alg") : algorithm_of_curve.at(jwk["crv"]);
    keys_.push_back({text_at(jwk, "kid"), algorithm, handle});
  }
  if (!keys_.empty()) return;
  throw std::runtime_error{
      R"(it is not JSON with "keys" that has an RSA key of 2048 bits or more, or an EC key)"};
}

key_set key_set::load(const oauth_settings& source) try {
  if (source.jwks_file)
    return key_set{os::read_to_end(os::open_file(*source.jwks_file, O_RDONLY).get())};
  const auto& url = source.jwks_url.value();
  const auto response = os::http_client{url}.send(
      {"GET", url.target, {{"Accept", "application/json"}}}, {.time = milliseconds{5000}});
  if (response.status != 200)
    throw std::runtime_error{"the server answered " + std::to_string(response.status)};
  return key_set{response.body};
} catch (const std::runtime_error& error) {
  throw std::runtime_error{"cannot use host.oauth.jwks: " + printable(error.what())};
}

bool key_set::verifies(const std::string& id, const std::string& algorithm,
                       std::string_view token) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const key& each) {
    const bool suits =
        each.algorithm.empty() ? !algorithm.starts_with("ES") : each.algorithm == algorithm;
    return suits && (id.empty() || each.id.empty() || id == each.id) &&
           is_signed_by(each.handle.get(), token);
  });
}

}  // namespace bulkhead
