#include "sandbox/authorities.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/replace_file.hpp"
#include "sandbox/network/gate_protocol.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* bundle_start = "trusted-";
constexpr std::size_t max_bundles = 16;
constexpr std::size_t max_bundle_bytes = std::size_t{4} << 20;

constexpr const char* wget_settings = ".config/bulkhead/wgetrc";

constexpr std::array machines_bundles{"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt"};

/// Each replaces what its program would trust. Node's adds to that.
constexpr std::array bundle_variables{"AWS_CA_BUNDLE",  "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE",
                                      "GIT_SSL_CAINFO", "PIP_CERT",          "REQUESTS_CA_BUNDLE",
                                      "SSL_CERT_FILE",  "npm_config_cafile"};

std::string certificates_in(const std::string& path) {
  const auto text = start_of_file(path, max_bundle_bytes + 1).value_or("");
  if (text.size() > max_bundle_bytes)
    throw std::runtime_error{path + " is named as a file of certificates, and has over " +
                             std::to_string(max_bundle_bytes >> 20) + " MiB."};
  return only_certificates(text);
}

/// A command that can write one of the user's files of certificates could have us keep any number.
void drop_oldest_bundles(const std::string& folder) {
  std::multimap<std::pair<time_t, long>, std::string> by_age;
  for (const auto& name : names_in(folder)) {
    struct stat status {};
    const auto path = joined(folder, name);
    if (name.starts_with(bundle_start) && ::stat(path.c_str(), &status) == 0)
      by_age.emplace(std::pair{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, path);
  }
  for (; by_age.size() >= max_bundles; by_age.erase(by_age.begin()))
    ::unlink(by_age.begin()->second.c_str());
}

/// It is named by its contents, so it never changes under another sandbox of the workspace.
std::string show_bundle(view& shown, const confinement& cell, const std::string& contents) {
  const auto name = bundle_start + std::to_string(std::hash<std::string>{}(contents)) + ".pem";
  const auto path = joined(cell.folder, name);
  if (::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) {
    drop_oldest_bundles(cell.folder);
    replace_file(path, contents, writers::may_race);
  }
  shown.depend_on(path);
  auto inside = shown.kind == sandbox_kind::landlock ? path : "/." + name;
  shown.access.add({inside, access_level::read, false, path});
  return inside;
}

}  // namespace

std::string only_certificates(const std::string& text) {
  constexpr std::string_view first = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view last = "-----END CERTIFICATE-----";
  std::string found;
  for (auto start = text.find(first); start != text.npos; start = text.find(first, start + 1)) {
    const auto end = text.find("-----", start + first.size());
    if (end != text.npos && text.compare(end, last.size(), last) == 0)
      found += text.substr(start, end + last.size() - start) + '\n';
  }
  return found;
}

void add_authorities(view& shown, const confinement& cell) {
  auto& paths = shown.network.authorities;
  const auto is_machines = [](const std::string& path) {
    return std::ranges::count(machines_bundles, path) > 0;
  };
  // Node has a list of its own, so the machine's is news to it.
  if (const auto named = std::ranges::find_if(paths, is_machines); named != paths.end())
    shown.variables["NODE_EXTRA_CA_CERTS"] = *named;
  const bool names_machines = std::erase_if(paths, is_machines) > 0;
  std::string added;
  for (const auto& path : paths) {
    shown.depend_on_contents(path);
    added += certificates_in(path);
  }
  // What a command can change must not vouch for a server that gets a secret.
  std::erase_if(paths, [&](const std::string& path) {
    const auto real = shown.access.trusted_path(path);
    return !real || shown.access.at(*real) == access_level::write;
  });
  if (!shown.network.credentials.empty()) {
    shown.depend_on_contents(joined(cell.folder, authority_file));
    added += certificates_in(joined(cell.folder, authority_file));
  }
  if (added.empty()) return;
  std::string all;
  std::string machines;
  for (const char* path : machines_bundles) {
    if (all.empty()) all = certificates_in(machines = path);
  }
  const auto bundle = show_bundle(shown, cell, all + added);
  for (const char* name : bundle_variables) shown.variables[name] = bundle;
  // Programs that use GnuTLS heed no variable. Without mounts, only wget can be told otherwise.
  if (shown.kind == sandbox_kind::namespaces && !all.empty())
    shown.access.add({real_path(machines).value_or(machines), access_level::read, false,
                      shown.access.rule_for(bundle).source});
  if (shown.kind == sandbox_kind::landlock) {
    shown.settings_copies[wget_settings] = "ca_certificate = " + bundle + '\n';
    shown.variables["SYSTEM_WGETRC"] = joined(shown.private_home, wget_settings);
  }
  shown.variables["NODE_EXTRA_CA_CERTS"] =
      names_machines ? bundle : show_bundle(shown, cell, added);
}

}  // namespace bulkhead::os
