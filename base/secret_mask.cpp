#include "base/secret_mask.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/control_sequence.hpp"
#include "base/secret_forms.hpp"
#include "base/visible_text.hpp"

namespace bulkhead::os {
namespace {

/// Room for a colour of its own on each letter. With more than that, a stream stops waiting.
constexpr std::size_t max_bytes_per_letter = 64;

/// `memmem` takes linear time, which `string_view::find` does not promise.
std::size_t offset_of(std::string_view form, std::string_view text, std::size_t from) {
  const void* found = ::memmem(text.data() + from, text.size() - from, form.data(), form.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::vector<secret_mask::span> occurrences(const std::vector<std::string>& forms,
                                           std::string_view text) {
  std::vector<secret_mask::span> found;
  for (const auto& form : forms) {
    if (form.size() > text.size()) continue;
    for (auto at = offset_of(form, text, 0); at != std::string_view::npos;
         at = offset_of(form, text, at + 1)) {
      found.push_back({at, form.size()});
    }
  }
  return found;
}

/// The size of the longest end of `text` that starts a form and is not all of it.
std::size_t unfinished_form(const std::vector<std::string>& forms, std::string_view text) {
  std::size_t most = 0;
  for (const auto& form : forms) {
    for (auto size = std::min(form.size() - 1, text.size()); size > most; --size) {
      const auto end = text.substr(text.size() - size);
      if (end.front() == form.front() && form.starts_with(end)) most = size;
    }
  }
  return most;
}

/// Those within a secret outlast it, or a colour that ends there would run on.
void append_colours(std::string& shown, std::string_view secret) {
  for (auto at = secret.find("\x1b["); at != std::string_view::npos;
       at = secret.find("\x1b[", at + 1)) {
    const auto sequence = secret.substr(at, first_control_sequence(secret.substr(at)).size);
    if (sequence.ends_with('m')) shown += sequence;
  }
}

/// As `holds_trifle`, but with control sequences, such as the end of a prompt's colour.
bool is_dressed_trifle(std::string_view held) {
  return held.size() > 2 && visible_text{held}.text().size() <= 2;
}

}  // namespace

secret_mask::secret_mask(const std::vector<std::string>& values) {
  for (const auto& value : values) {
    if (value.size() < min_secret_bytes) continue;
    for (auto& form : forms_of_secret(value)) forms_.push_back(std::move(form));
  }
  std::sort(forms_.begin(), forms_.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  forms_.erase(std::unique(forms_.begin(), forms_.end()), forms_.end());
}

std::vector<secret_mask::span> secret_mask::find(std::string_view text) const {
  // Both as it is stored and as it is shown: a hyperlink holds text that no view shows.
  auto found = occurrences(forms_, text);
  if (!empty() && visible_text::differs_from(text)) {
    const visible_text seen{text};
    for (const auto& secret : occurrences(forms_, seen.text())) {
      const auto begin = seen.origin_of(secret.offset);
      found.push_back({begin, seen.origin_of(secret.end() - 1) + 1 - begin});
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
  const auto stored = unfinished_form(forms_, text);
  const auto end = text.substr(
      text.size() - std::min(text.size(), max_sequence_bytes + max_bytes_per_letter * longest()));
  if (!visible_text::differs_from(end)) return stored;
  const visible_text seen{end, true};
  const auto letters = unfinished_form(forms_, seen.text());
  if (letters == 0) return stored;
  return std::max(stored, end.size() - seen.origin_of(seen.text().size() - letters));
}

std::string_view masked_stream::pass(std::string_view bytes) {
  if (secrets_.empty()) return bytes;
  recent_ += bytes;
  const auto settled = recent_.size() - secrets_.unfinished_bytes(recent_);
  show_up_to(is_dressed_trifle(std::string_view{recent_}.substr(settled)) ? recent_.size()
                                                                          : settled);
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
    append_colours(result_, std::string_view{recent_}.substr(shown_, secret.end() - shown_));
    shown_ = secret.end();
  }
  show_plain(end);
}

}  // namespace bulkhead::os
