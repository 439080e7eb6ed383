#pragma once

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// Calls that change a file, connect or listen always go to the broker. These say which others do.
struct watched_calls {
  bool reads = false;
  bool times_and_owners = false;
  bool new_sockets = false;
  bool datagrams = false;         // Those that name the other end of a datagram.
  bool cuts = false;              // By which a descriptor that only appends can take bytes away.
  bool refuses_system_v = false;  // Its objects are the whole machine's, and are not files.
};

/// Newer than our headers, and the same on every processor.
inline constexpr int fchmodat2_call = 452;

/// Whether a call was made in the processor's own mode, as opposed to its 32-bit one.
bool is_native(std::uint32_t architecture, int number);

/// Puts this thread, and all that it starts, under the filter. The calls arrive at the result.
descriptor install_filter(const watched_calls& watched);

}  // namespace bulkhead::os
