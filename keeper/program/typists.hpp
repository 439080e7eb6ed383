#pragma once

#include <poll.h>

#include <functional>
#include <span>

#include "base/record_channel.hpp"

namespace bulkhead::os {

/// Those who have connected to a job's terminal, to send one request each.
class typists {
 public:
  using answerer = std::function<record(const record& request)>;

  /// `listener` is -1 for a job with no terminal.
  void add_sources(int listener, std::vector<pollfd>& sources) const;
  /// `polled` is those, after a poll.
  void serve(std::span<const pollfd> polled, const answerer& answer);

 private:
  void accept(int listener);

  std::vector<record_channel> connected_;
};

}  // namespace bulkhead::os
