#pragma once

/// Puts the real values into a request's headers, and takes them out of all that comes back.

#include <map>

#include "base/secret_mask.hpp"
#include "messages/network_access.hpp"

namespace bulkhead::gate {

/// For one connection. A stand-in has its secret's size, so no length ever changes.
class secret_swap {
 public:
  explicit secret_swap(std::vector<credential> credentials);

  bool empty() const { return credentials_.empty(); }

  std::string with_secrets(std::string header_value);

  /// For the next part of a stream. It holds back the end of an unfinished line, which may be the
  /// start of a secret. How much must never depend on whether it is, or a command could guess.
  std::string without_secrets(std::string_view bytes);
  /// What was held back.
  std::string end_of_stream();

 private:
  std::string replaced(std::string text) const;
  void hide_before(std::size_t end);
  void learn(const std::string& real, const std::string& stand_in);

  std::vector<credential> credentials_;
  std::map<std::string, std::string, std::less<>> stand_ins_;  // By each form of a secret.
  os::secret_mask forms_;
  std::string held_;
};

}  // namespace bulkhead::gate
