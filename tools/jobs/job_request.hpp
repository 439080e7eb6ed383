#pragma once

/// The arguments and the waits that the job tools share.

#include <optional>
#include <string>

#include "tools/tool.hpp"

namespace bulkhead {

parameter job_id_parameter();
parameter wait_parameter(std::string_view for_what, const workspace& place);
milliseconds wait_from(const arguments& given, const workspace& place, milliseconds fallback = {});

/// Where the `cursor` of a list says to go on.
std::optional<std::uint64_t> list_position_from(const arguments& given);
/// Empty after the last page.
std::optional<std::string> cursor_after(const job_page& page);

inline constexpr milliseconds endless = std::chrono::years{100};

/// A keeper needs milliseconds. If it takes longer, a call goes on with the job as it then is.
inline constexpr milliseconds start_patience{2000};
/// Until a job whose turn has come has its keeper.
job_wait until_under_way();

/// Has the job cancelled, and waits for it to be gone.
job_wait cancelling();
failure not_gone_yet(const job& now);

}  // namespace bulkhead
