#include "features/host/kernel_support.hpp"

#include "app/startup.hpp"
#include "sandbox/control_group.hpp"

namespace bulkhead {

kernel_support kernel_support::claim(const host_settings& rules, const state_folder& state) {
  kernel_support got;
  const auto attempt = [&](const std::string& what, const auto& claim_it) {
    try {
      claim_it();
      got.facts[what] = true;
    } catch (const std::runtime_error& error) {
      got.facts[what] = false;
      got.facts["why_no_" + what] = error.what();
    }
  };
  attempt("hard_limits", os::divide_own_control_group);
  const auto folder = state_folder::ids_in(state.root());
  attempt("own_ids", [&] {
    if (!rules.own_ids) throw std::runtime_error{"host.own_ids is false"};
    got.ids = os::enter_id_namespace(folder, cli::installed_keeper());
  });
  if (!got.ids) std::filesystem::remove_all(folder);
  return got;
}

}  // namespace bulkhead
