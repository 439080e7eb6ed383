#include "tools/masked_reply.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace bulkhead {
namespace {

bool is_handle(std::string_view field) {
  constexpr std::array handles{"job_id", "change_id", "approval_id", "next_cursor", "version"};
  // A runner may have its own id for a job.
  return std::ranges::find(handles, field) != handles.end() || field.ends_with("_job_id");
}

class reply_mask {
 public:
  explicit reply_mask(const os::secret_mask& secrets) : secrets_(secrets) {}

  /// Goes first, and so learns the handles that the text repeats.
  void apply(json& value) {
    if (value.is_string()) return apply(value.get_ref<std::string&>());
    if (!value.is_structured()) return;
    for (auto part = value.begin(); part != value.end(); ++part) {
      if (value.is_object() && part->is_string() && is_handle(part.key())) {
        own_words_.emplace_back(part->get_ref<const std::string&>());
      } else {
        apply(*part);
      }
    }
  }

  void apply(std::string& text) const {
    std::string masked;
    std::size_t done = 0;
    for (const auto& secret : secrets_.find(text)) {
      if (is_in_own_word(text, secret)) continue;
      masked.append(text, done, secret.offset - done).append(os::secret_mask::mark);
      done = secret.end();
    }
    if (done > 0) text = std::move(masked.append(text, done));
  }

 private:
  bool is_in_own_word(std::string_view text, os::secret_mask::span secret) const {
    return std::ranges::any_of(own_words_, [&](std::string_view word) {
      if (word.size() < secret.size) return false;
      const auto begin = secret.end() - std::min(secret.end(), word.size());
      return text.substr(begin, secret.offset + word.size() - begin).find(word) != text.npos;
    });
  }

  const os::secret_mask& secrets_;
  std::vector<std::string_view> own_words_{os::secret_mask::mark};
};

}  // namespace

void mask_reply(tool_result& reply, const os::secret_mask& secrets) {
  if (secrets.empty()) return;
  reply_mask mask{secrets};
  mask.apply(reply.structured);
  mask.apply(reply.text);
  if (reply.error) mask.apply(reply.error->message);
  for (auto& each : reply.tasks) mask.apply(each.message);
}

}  // namespace bulkhead
