#pragma once

#include "actors/runtime.hpp"
#include "features/gateway/gateway.hpp"

namespace bulkhead {

/// The gateway's delegates, each of which takes a `relay_order`.
inline constexpr std::string_view upstream_kind = "upstream";

/// Brings the user's answer to a server's question. Its subject starts with the entry's key.
inline constexpr const char* answer_method = "upstream/answer";

delegate_factory upstream_factory(std::shared_ptr<gateway> owner);

}  // namespace bulkhead
