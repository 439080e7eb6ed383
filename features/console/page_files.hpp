#pragma once

#include "messages/http.hpp"

namespace bulkhead::console {

http::response front_page();

/// One of the page's scripts, or its styles.
http::response page_file(std::string_view name);

}  // namespace bulkhead::console
