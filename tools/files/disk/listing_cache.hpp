#pragma once

/// Keeps the listings of large folders from one page to the next. The kernel gives names in no
/// order, so a page would otherwise read its whole folder to find the few that come next.
///
/// The cache is the process's, so that one bound holds for all tenants. It gives a listing only to
/// a caller who has the folder open for reading. Any thread may use it.

#include <memory>

#include "tools/files/disk/listing.hpp"

namespace bulkhead::os {

/// As `list_folder`, but while the folder is unchanged the answer may be an earlier one, which
/// starts before `from`. Only a listing that goes on from a name is kept.
std::shared_ptr<const listing> cached_listing(int folder, std::string_view from, std::size_t limit,
                                              const std::stop_token& stop);

/// Frees what has not been used for a minute.
void forget_idle_listings();

}  // namespace bulkhead::os
