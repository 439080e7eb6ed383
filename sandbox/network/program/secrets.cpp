#include "sandbox/network/program/secrets.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <utility>

#include "base/base64.hpp"

namespace bulkhead::gate {
namespace {

constexpr std::size_t max_forms = 256;

/// The letters of base64 that this value alone decides, when that many bytes come before it.
std::string within_base64(const std::string& value, std::size_t offset) {
  const auto first = (offset * 8 + 5) / 6;
  const auto end = (offset + value.size()) * 8 / 6;
  return to_base64(std::string(offset, '\0') + value).substr(first, end - first);
}

}  // namespace

secret_swap::secret_swap(std::vector<credential> credentials)
    : credentials_(std::move(credentials)) {
  for (const auto& each : credentials_) {
    learn(each.value, each.stand_in);
    learn(boost::urls::encode(each.value, boost::urls::unreserved_chars), "");
    learn(boost::replace_all_copy(each.value, "/", "\\/"), "");
    for (std::size_t offset = 0; offset < 3; ++offset)
      learn(within_base64(each.value, offset), within_base64(each.stand_in, offset));
  }
}

void secret_swap::learn(const std::string& real, const std::string& stand_in) {
  if (stand_ins_.size() >= max_forms || !stand_ins_.emplace(real, stand_in).second) return;
  std::vector<std::string> all;
  all.reserve(stand_ins_.size());
  for (const auto& each : stand_ins_) all.push_back(each.first);
  forms_ = os::secret_mask{all};
}

std::string secret_swap::replaced(std::string text) const {
  for (const auto& each : credentials_) boost::replace_all(text, each.stand_in, each.value);
  return text;
}

std::string secret_swap::with_secrets(std::string header_value) {
  constexpr std::string_view scheme = "Basic ";
  if (!boost::istarts_with(header_value, scheme)) return replaced(std::move(header_value));
  const auto given = from_base64(std::string_view{header_value}.substr(scheme.size()));
  const auto real = replaced(given);
  if (real == given) return replaced(std::move(header_value));
  learn(to_base64(real), to_base64(given));
  return std::string{scheme} + to_base64(real);
}

void secret_swap::hide_before(std::size_t end) {
  for (const auto& span : forms_.find(held_)) {
    if (span.offset >= end) break;
    const auto known = stand_ins_.find(std::string_view{held_}.substr(span.offset, span.size));
    auto instead = known != stand_ins_.end() ? known->second : "";
    instead.resize(span.size, '*');
    held_.replace(span.offset, span.size, instead);
  }
}

std::string secret_swap::without_secrets(std::string_view bytes) {
  if (empty()) return std::string{bytes};
  held_ += bytes;
  const auto last_line = held_.size() - (held_.rfind('\n') + 1);
  const auto ready = held_.size() - std::min(last_line, forms_.longest());
  hide_before(ready);
  auto passed = held_.substr(0, ready);
  held_.erase(0, ready);
  return passed;
}

std::string secret_swap::end_of_stream() {
  hide_before(held_.size());
  return std::exchange(held_, {});
}

}  // namespace bulkhead::gate
