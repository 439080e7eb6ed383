#include "features/host/kernel_support.hpp"

#include "app/startup.hpp"
#include "sandbox/control_group.hpp"

namespace bulkhead {

kernel_support kernel_support::claim(const host_tables& tables, const state_folder& state) {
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
    if (!tables.host->own_ids) {
      os::forget_id_namespace(folder);
      throw std::runtime_error{"host.own_ids is false"};
    }
    // A cluster's programs may count on `sudo` or `ssh`, which fail in that namespace.
    const auto has_runners = [](const auto& each) { return !each.second.runners.empty(); };
    if (!os::had_id_namespace(folder) && std::ranges::all_of(tables.templates, has_runners))
      throw std::runtime_error{"no template is without `runners`"};
    got.ids = os::enter_id_namespace(folder, cli::installed_keeper());
  });
  return got;
}

}  // namespace bulkhead
