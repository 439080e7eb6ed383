#pragma once

/// Keeps the values of configured secrets out of what is shown or stored. It catches accidents: a
/// command that wants to leak a value can encode it.

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::os {

class secret_mask {
 public:
  static constexpr std::string_view mark = "[redacted]";

  /// A shorter value is no secret, and hiding it would garble ordinary text.
  static constexpr std::size_t min_secret_bytes = 4;

  struct span {
    std::size_t offset = 0;
    std::size_t size = 0;

    std::size_t end() const { return offset + size; }
    bool operator==(const span&) const = default;
  };

  secret_mask() = default;
  /// A value of several lines is also found with CRLF, and each of its longer lines by itself.
  explicit secret_mask(const std::vector<std::string>& values);

  bool empty() const { return forms_.empty(); }
  /// The size of the longest text that it looks for, or 0.
  std::size_t longest() const { return empty() ? 0 : forms_.front().size(); }

  /// In order. Secrets that overlap make one span.
  std::vector<span> find(std::string_view text) const;

  /// `text`, with `mark` in place of each span.
  std::string apply(std::string_view text) const;

  /// How many bytes at the end of `text` may be the start of a secret that is still to come.
  std::size_t unfinished_bytes(std::string_view text) const;

 private:
  std::vector<std::string> forms_;  // The longest first.
};

/// Masks a stream, however its writes divide a secret. Each method returns what may now be shown.
class masked_stream {
 public:
  masked_stream() = default;
  explicit masked_stream(secret_mask secrets) : secrets_(std::move(secrets)) {}

  /// Holds back an end that may be the start of a secret. The result lasts until the next call.
  std::string_view pass(std::string_view bytes);

  /// Whether it holds back a letter or two, as may end any prompt and would give nothing away.
  bool holds_trifle() const { return shown_ < recent_.size() && recent_.size() <= 2; }

  /// Gives up what is held. If it does turn out to start a secret, the rest of that is masked.
  std::string_view release();

 private:
  void show_up_to(std::size_t end);

  secret_mask secrets_;
  std::string recent_;     // From where a secret may have started.
  std::size_t shown_ = 0;  // How much of that has gone out, as it is or as a mark.
  bool ends_in_mark_ = false;
  std::string result_;
};

}  // namespace bulkhead::os
