#include "governance/redaction.hpp"

#include <re2/re2.h>

#include <array>

namespace bulkhead {
namespace {

constexpr std::size_t shortest_credential = 7;

}  // namespace

redactor::redactor(const std::vector<std::string>& secrets) : known_(secrets) {}

void redactor::remove_known(std::string& text) const {
  if (!known_.empty()) text = known_.apply(text);
}

void redactor::clean(std::string& text) const {
  // A pass for each: together, a long near miss of one would be read again for each match of
  // another.
  static const std::array<RE2, 5> credentials{{
      {R"(()-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\\]|-\w)*(?:-----END [A-Z ]*PRIVATE KEY-----)?())"},
      {R"(\b()(?:(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,})"
       R"(|(?:gh[opsur]_|github_pat_|npm_|bh_|[sr]k_live_)\w{24,}|(?:sk|glpat)-[\w-]{20,})())"},
      {R"(\b()eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*())"},
      {R"((\b[Bb]earer |[?&](?:access_token|api_?key|token)=)[\w.~+/%-]{15,}=*())"},
      {R"((://[^\s/:@"]+:)[^\s/@"]+(@))"},
  }};
  remove_known(text);
  if (text.size() < shortest_credential) return;
  for (const auto& each : credentials) RE2::GlobalReplace(&text, each, R"(\1[redacted]\2)");
}

void redactor::clean(json& value, bool is_free_form) const {
  if (value.is_string()) return clean(value.get_ref<std::string&>());
  if (value.is_array()) {
    for (auto& part : value) clean(part, is_free_form);
  }
  if (!value.is_object()) return;
  // Base64 may look like anything.
  const auto& type = member(value, "type");
  const std::string_view binary = type == "image" || type == "audio" ? "data"
                                  : value.contains("uri")            ? "blob"
                                                                     : "";
  auto& fields = value.get_ref<json::object_t&>();
  for (auto& [key, field] : fields) {
    if (!binary.empty() && key == binary && field.is_string()) {
      remove_known(field.get_ref<std::string&>());
    } else if (is_free_form || (key != "type" && key != "role")) {
      clean(field, is_free_form || key == "structuredContent" || key == "_meta" || key == "data");
    }
  }
  if (!is_free_form || known_.empty()) return;
  auto cleaned = json::object();
  for (auto& [key, field] : fields) cleaned[known_.apply(key)] = std::move(field);
  value = std::move(cleaned);
}

}  // namespace bulkhead
