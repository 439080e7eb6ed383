#include "features/host/oauth/key_set.hpp"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <map>

#include "base/base64.hpp"
#include "base/descriptor.hpp"
#include "base/utf8.hpp"
#include "transport/http/client.hpp"

namespace bulkhead {
namespace {

constexpr int least_rsa_bits = 2048;
const std::map<std::string, std::string> algorithm_of_curve{
    {"P-256", "ES256"}, {"P-384", "ES384"}, {"P-521", "ES512"}};

template <class Object>
auto owned(Object* object, void (*release)(Object*)) {
  return std::unique_ptr<Object, void (*)(Object*)>{object, release};
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

BIGNUM* number_from(std::string_view bytes) {
  return BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr);
}

std::string text_at(const json& object, const char* key) {
  const auto& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// Null if it is not a valid public key.
EVP_PKEY* import_key(const json& jwk) {
  const auto part = [&](const char* name) { return from_base64url(text_at(jwk, name)); };
  const auto type = text_at(jwk, "kty");
  const auto builder = owned(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  const auto modulus = owned(number_from(part("n")), BN_free);
  const auto exponent = owned(number_from(part("e")), BN_free);
  const auto curve = text_at(jwk, "crv");
  const auto point = '\4' + part("x") + part("y");
  if (type == "RSA" && BN_num_bits(modulus.get()) >= least_rsa_bits) {
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else if (type == "EC" && algorithm_of_curve.contains(curve)) {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                     point.size());
  } else {
    return nullptr;
  }
  const auto parameters = owned(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const auto context =
      owned(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata_init(context.get());
  EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return key;
}

/// A JWS has the two numbers side by side, and OpenSSL takes them as DER.
std::string in_der(std::string_view signature) {
  const auto pair = owned(ECDSA_SIG_new(), ECDSA_SIG_free);
  const auto half = signature.size() / 2;
  ECDSA_SIG_set0(pair.get(), number_from(signature.substr(0, half)),
                 number_from(signature.substr(half)));
  std::string der(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

bool is_signed_by(EVP_PKEY* key, const std::string& algorithm, std::string_view text,
                  std::string_view signature) {
  const auto expected = algorithm.starts_with("ES") ? in_der(signature) : std::string{signature};
  const auto digest = "SHA" + algorithm.substr(2);
  const auto context = owned(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* options = nullptr;
  const bool is_valid = EVP_DigestVerifyInit_ex(context.get(), &options, digest.c_str(), nullptr,
                                                nullptr, key, nullptr) == 1 &&
                        (!algorithm.starts_with("PS") ||
                         EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1) &&
                        EVP_DigestVerify(context.get(), bytes_of(expected), expected.size(),
                                         bytes_of(text), text.size()) == 1;
  ERR_clear_error();
  return is_valid;
}

}  // namespace

key_set::key_set(std::string_view document) {
  const auto parsed = json::parse(document, nullptr, false);
  for (const auto& jwk : member(parsed, "keys")) {
    const std::shared_ptr<EVP_PKEY> handle{import_key(jwk), EVP_PKEY_free};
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

bool key_set::verifies(const std::string& id, const std::string& algorithm, std::string_view text,
                       std::string_view signature) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const key& each) {
    const bool suits =
        each.algorithm.empty() ? !algorithm.starts_with("ES") : each.algorithm == algorithm;
    return suits && (id.empty() || each.id.empty() || id == each.id) &&
           is_signed_by(each.handle.get(), algorithm, text, signature);
  });
}

}  // namespace bulkhead
