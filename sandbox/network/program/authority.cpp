#include "sandbox/network/program/authority.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <map>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/random_id.hpp"
#include "base/replace_file.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::gate {
namespace {

constexpr int authority_days = 20 * 365;
constexpr int server_days = 30;

using memory = std::unique_ptr<BIO, decltype(&BIO_free)>;

void require(bool has_worked) {
  if (!has_worked) throw std::runtime_error{"OpenSSL cannot make a certificate"};
}

private_key new_key() {
  private_key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  require(key != nullptr);
  return key;
}

/// `issuer` is null for one that signs itself.
certificate issue(const private_key& subject, int days,
                  const std::map<int, std::string>& extensions, X509* issuer,
                  const private_key& issuers_key) {
  certificate made{X509_new(), X509_free};
  auto* const it = made.get();
  if (issuer == nullptr) issuer = it;
  const auto word = os::random_token(12);
  const auto name = "Bulkhead sandbox " + word;
  X509_set_version(it, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(it), std::hash<std::string>{}(word));
  X509_time_adj_ex(X509_getm_notBefore(it), -1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(it), days, 0, nullptr);
  X509_set_pubkey(it, subject.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(it), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(it, X509_get_subject_name(issuer));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, it, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension{
        X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free};
    require(extension && X509_add_ext(it, extension.get(), -1) == 1);
  }
  require(X509_sign(it, issuers_key.get(), EVP_sha256()) > 0);
  return made;
}

template <class Write>
void save(const std::string& path, Write write) {
  const memory text{BIO_new(BIO_s_mem()), BIO_free};
  require(write(text.get()) == 1);
  char* start = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(text.get(), &start));
  os::replace_file(path, {start, size}, os::writers::take_turns);
}

memory open(const std::string& path) {
  return {BIO_new_file(path.c_str(), "r"), BIO_free};
}

}  // namespace

authority::authority(const std::string& folder) : servers_key_(new_key()) {
  const auto key_path = os::joined(folder, os::authority_key_file);
  const auto path = os::joined(folder, os::authority_file);
  const auto turn = os::lock_file(key_path + ".lock");
  if (const auto keys = open(key_path), certificates = open(path); keys && certificates) {
    key_ = {PEM_read_bio_PrivateKey(keys.get(), nullptr, nullptr, nullptr), EVP_PKEY_free};
    own_ = {PEM_read_bio_X509(certificates.get(), nullptr, nullptr, nullptr), X509_free};
    if (key_ && own_ && X509_check_private_key(own_.get(), key_.get()) == 1) return;
  }
  key_ = new_key();
  own_ = issue(key_, authority_days,
               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                {NID_key_usage, "critical,keyCertSign,cRLSign"},
                {NID_subject_key_identifier, "hash"}},
               nullptr, key_);
  save(key_path, [&](BIO* to) {
    return PEM_write_bio_PrivateKey(to, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  save(path, [&](BIO* to) { return PEM_write_bio_X509(to, own_.get()); });
}

certificate authority::certify(const std::string& server) const {
  const auto names = server == os::localhost         ? "DNS:localhost,IP:127.0.0.1,IP:::1"
                     : os::ip_address::parse(server) ? "IP:" + server
                                                     : "DNS:" + server;
  return issue(servers_key_, server_days,
               {{NID_subject_alt_name, names},
                {NID_key_usage, "critical,digitalSignature"},
                {NID_ext_key_usage, "serverAuth"},
                {NID_subject_key_identifier, "hash"},
                {NID_authority_key_identifier, "keyid"}},
               own_.get(), key_);
}

}  // namespace bulkhead::gate
