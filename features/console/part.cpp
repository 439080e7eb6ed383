#include "features/console/part.hpp"

#include "features/console/personal.hpp"
#include "features/console/site.hpp"

namespace bulkhead::cli {
namespace {

constexpr admin_page page{console::path, console::open_site};

}  // namespace

constexpr part console_part{.add_commands = console::add_command, .page = &page};

}  // namespace bulkhead::cli
