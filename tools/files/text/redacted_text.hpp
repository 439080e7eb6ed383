#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/secret_mask.hpp"
#include "tools/files/text/edit.hpp"

namespace bulkhead::files {

/// A file's text as a client has read it, with a marker for each secret, and the way back.
class redacted_text {
 public:
  /// A secret that the `old` of one of `edits` spells out is known to the client, and stays.
  redacted_text(std::string text, const os::secret_mask& secrets,
                const std::vector<edit>& edits = {});

  const std::string& text() const { return text_; }
  bool hides_secrets() const;

  struct restored {
    std::string text;
    bool has_bare_marker = false;  // A new one that stands for no secret, and is written as it is.
  };
  /// Puts the secrets back into `changed`, of which `kept` is known to be untouched. A secret whose
  /// marker is gone was meant to go. Throws a `failure` if one would be lost in any other way.
  restored restore(std::string changed, const std::vector<kept_run>& kept = {}) const;

  struct marker {
    std::size_t at;
    std::string value;  // The marker itself, where the file really says that.
  };

 private:
  std::string text_;
  bool knows_secrets_;           // If not, a marker is text like any other.
  std::vector<marker> markers_;  // In order.
};

}  // namespace bulkhead::files
