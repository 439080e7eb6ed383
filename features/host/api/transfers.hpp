#pragma once

/// Files in and out of a workspace. Each blocks, answers the peer if it succeeds, and throws as the
/// file tools do. `path` is as one of those takes it.

#include "tools/tool.hpp"
#include "transport/http/transfer.hpp"

namespace bulkhead {

void download_file(http_transfer& peer, const std::string& path, const workspace& place);
/// It appears whole or not at all.
void upload_file(http_transfer& peer, const std::string& path, const workspace& place);

/// `tar` runs in the sandbox, so no name or link in an archive leads anywhere that a command cannot
/// go.
void download_archive(http_transfer& peer, const std::string& path, const workspace& place);
void upload_archive(http_transfer& peer, const std::string& path, const workspace& place);

}  // namespace bulkhead
