#pragma once

/// A job's record as it is stored. docs/storage.md describes it.

#include <optional>
#include <string>
#include <string_view>

#include "messages/job.hpp"

namespace bulkhead {

/// Fields of `earlier` that a newer release added are kept.
std::string encode_job(const job& record, std::string_view earlier);

/// Empty if the bytes are no job.
std::optional<job> decode_job(std::string_view bytes);

}  // namespace bulkhead
