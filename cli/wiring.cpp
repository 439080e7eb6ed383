#include "cli/wiring.hpp"

#include <array>

#include "cli/commands.hpp"
#include "features/a2a/part.hpp"
#include "features/acp/part.hpp"
#include "features/console/part.hpp"
#include "features/gateway/part.hpp"
#include "features/host/part.hpp"
#include "features/video/part.hpp"
#include "runners/local/part.hpp"
#include "runners/slurm/part.hpp"

namespace bulkhead::cli {
namespace {

template <void (*Add)(const command&)>
constexpr part core{.add_commands = Add};

/// In the order of `--help`, and of the checks of `doctor`.
// clang-format off
constexpr std::array parts{
    &core<add_serve>,
    &host_part,
    &console_part,
    &core<add_token>,
    &core<add_call>,
    &core<add_jobs>,
    &core<add_changes>,
    &core<add_allow>,
    &gateway_part,
    &core<add_approval>,
    &core<add_audit>,
    &acp_part,
    &a2a_part,
    &core<add_protocols>,
    &video_part,
    &core<add_smoke>,
    &core<add_doctor>,
    &core<add_install>,
    &core<add_client_config>,
    &local_part,
    &slurm_part,
};
// clang-format on

}  // namespace

part_list all_parts() {
  return parts;
}

}  // namespace bulkhead::cli
