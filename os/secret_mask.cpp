#include "os/secret_mask.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace bulkhead::os {
namespace {

/// The shorter lines of a key or a credentials file are its punctuation.
constexpr std::size_t min_line_bytes = 8;

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view blanks = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

/// A terminal ends lines with CRLF, and `grep`, `head` or an unquoted `$KEY` part them.
void add_forms_of_lines(std::vector<std::string>& forms, std::string_view value) {
  std::string on_terminal;
  for (auto end = value.find('\n'); !value.empty(); end = value.find('\n')) {
    const auto line = value.substr(0, end);
    if (trimmed(line).size() >= min_line_bytes) forms.emplace_back(trimmed(line));
    on_terminal.append(line).append(end == std::string_view::npos ? "" : "\r\n");
    value.remove_prefix(std::min(line.size() + 1, value.size()));
  }
  forms.push_back(std::move(on_terminal));
}

/// `memmem` takes linear time, which `string_view::find` does not promise.
std::size_t offset_of(std::string_view form, std::string_view text, std::size_t from) {
  const void* found = ::memmem(text.data() + from, text.size() - from, form.data(), form.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace

secret_mask::secret_mask(const std::vector<std::string>& values) {
  for (const auto& value : values) {
    if (value.size() < min_secret_bytes) continue;
    forms_.push_back(value);
    add_forms_of_lines(forms_, value);
  }
  std::sort(forms_.begin(), forms_.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  forms_.erase(std::unique(forms_.begin(), forms_.end()), forms_.end());
}

std::vector<secret_mask::span> secret_mask::find(std::string_view text) const {
  std::vector<span> found;
  if (text.empty()) return found;
  for (const auto& form : forms_) {
    for (auto at = offset_of(form, text, 0); at != std::string_view::npos;
         at = offset_of(form, text, at + 1)) {
      found.push_back({at, form.size()});
    }
  }
  std::sort(found.begin(), found.end(), [](span a, span b) { return a.offset < b.offset; });
  std::vector<span> merged;
  for (const auto& next : found) {
    if (merged.empty() || next.offset >= merged.back().end()) {
      merged.push_back(next);
    } else {
      merged.back().size = std::max(merged.back().end(), next.end()) - merged.back().offset;
    }
  }
  return merged;
}

std::string secret_mask::apply(std::string_view text) const {
  std::string masked;
  std::size_t done = 0;
  for (const auto& secret : find(text)) {
    masked.append(text.substr(done, secret.offset - done)).append(mark);
    done = secret.end();
  }
  masked.append(text.substr(done));
  return masked;
}

std::size_t secret_mask::unfinished_bytes(std::string_view text) const {
  std::size_t most = 0;
  for (const auto& form : forms_) {
    for (auto size = std::min(form.size() - 1, text.size()); size > most; --size) {
      const auto end = text.substr(text.size() - size);
      if (end.front() == form.front() && form.starts_with(end)) most = size;
    }
  }
  return most;
}

std::string_view masked_stream::pass(std::string_view bytes) {
  if (secrets_.empty()) return bytes;
  recent_ += bytes;
  const auto settled = recent_.size() - secrets_.unfinished_bytes(recent_);
  show_up_to(settled);
  recent_.erase(0, settled);
  shown_ -= settled;
  return result_;
}

std::string_view masked_stream::release() {
  show_up_to(recent_.size());
  return result_;
}

void masked_stream::show_up_to(std::size_t end) {
  result_.clear();
  const auto show_plain = [this](std::size_t stop) {
    if (stop <= shown_) return;
    result_.append(recent_, shown_, stop - shown_);
    shown_ = stop;
    ends_in_mark_ = false;
  };
  for (const auto& secret : secrets_.find(recent_)) {
    if (secret.offset >= end) break;
    if (secret.end() <= shown_) continue;
    show_plain(secret.offset);
    const bool continues_mark = std::exchange(ends_in_mark_, true) && secret.offset < shown_;
    if (!continues_mark) result_ += secret_mask::mark;
    shown_ = secret.end();
  }
  show_plain(end);
}

}  // namespace bulkhead::os
