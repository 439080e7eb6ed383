#pragma once

/// Output that is too long for its reply.

#include "base/output_view.hpp"

namespace bulkhead {

/// Whole lines from each end, with runs of repeated lines folded to a count. `middle` goes in the
/// gap, whose line says where it starts. Without room or lines for that, it is as `view_ends`.
abridged_text folded_ends(stream_ends stream, bool is_alone_in_log, std::size_t max_bytes,
                          std::string_view middle = {});

}  // namespace bulkhead
