#pragma once

#include <string_view>

#include "base/descriptor.hpp"
#include "transport/connection.hpp"

namespace bulkhead {

struct stdio_streams {
  os::descriptor input;
  os::descriptor output;
  os::descriptor stop_signals;
};

/// Moves stdin and stdout out of everybody else's reach: libraries print to stdout.
stdio_streams take_over_stdio();

/// From now on, SIGTERM, SIGINT and SIGHUP only make the result readable. So one that follows the
/// end of input, as tunnel-client's does, cannot cut the shutdown short. Call it before any thread
/// starts.
os::descriptor hold_stop_signals();

/// Serves one connection on a pair of descriptors, running the loop until the input ends, the
/// output closes, a signal says to stop or someone else stops the loop. Returns which it was.
std::string_view serve_stdio(os::event_loop& loop, connection& client, const limit_settings& limits,
                             stdio_streams streams);

}  // namespace bulkhead
