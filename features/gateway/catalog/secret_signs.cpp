#include "features/gateway/catalog/secret_signs.hpp"

#include <re2/re2.h>

#include "config/secret_variables.hpp"
#include "governance/redaction.hpp"

namespace bulkhead {

bool is_everyday_value(const std::string& value) {
  return RE2::FullMatch(value, R"((?i)true|false|yes|no|on|off|none|\d{1,7})");
}

bool seems_secret(const std::string& name, const std::string& value) {
  if (is_everyday_value(value)) return RE2::PartialMatch(name, "(?i)pass|pwd");
  auto cleaned = value;
  redactor{}.clean(cleaned);
  return looks_secret(name, value) || cleaned != value ||
         RE2::PartialMatch(value, R"((?i)(^--?|[?&])(key|pat)=)");
}

}  // namespace bulkhead
