#pragma once

/// Files in and out of a workspace. Each blocks, answers the peer if it succeeds, and throws as the
/// file tools do.

#include "tools/tool.hpp"
#include "transport/http/transfer.hpp"

namespace bulkhead {

struct transfer_order {
  http_transfer& peer;
  const http::header_list& headers;
  const std::string& path;  // As a file tool takes it.
  const workspace& place;
  std::atomic<std::uint64_t>&
      unnamed_bytes;  // Of all the tenant's uploads. No walk finds a file that has no name.
};

struct byte_range {
  std::uint64_t first;
  std::uint64_t end;
};

/// Empty for what is not one range from a given byte within the file. All of it is then sent, as
/// HTTP allows.
std::optional<byte_range> range_in(const http::header_list& headers, std::uint64_t size);

void download_file(const transfer_order& order);
/// It appears whole or not at all.
void upload_file(const transfer_order& order);

/// `tar` runs in the sandbox, so no name or link in an archive leads anywhere that a command cannot
/// go.
void download_archive(const transfer_order& order);
void upload_archive(const transfer_order& order);

}  // namespace bulkhead
