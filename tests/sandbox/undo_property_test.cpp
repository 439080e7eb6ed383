// Random commands are undone, byte for byte and mode for mode. UNDO_SEED tries others.
#include <boost/range/adaptor/reversed.hpp>
#include <random>

#include "changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Names are few, so that steps run into each other. Many of them fail, as a real command's may.
class script_writer {
 public:
  explicit script_writer(unsigned seed) : makes_hard_links(seed % 4 == 0), dice_(seed) {}

  /// A restored file is a new one, so through several undos its other names can lose track of it.
  const bool makes_hard_links;

  std::string script(std::size_t steps) {
    std::string text;
    for (; steps > 0; --steps) text += step() + '\n';
    return "exec 2>/dev/null\n" + text;
  }

  std::size_t below(std::size_t count) { return dice_() % count; }

 private:
  std::string path() {
    const std::array names{"a", "b", "c"};
    std::string text = names.at(below(names.size()));
    while (below(5) < 2) text += std::string{"/"} + names.at(below(names.size()));
    return text;
  }

  std::string step() {
    const std::array forms{"seq {2} > {0}",
                           "seq {2} > {0}",
                           "echo {2} >> {0}",
                           "mkdir -p {0}",
                           "mkdir -p {0}",
                           "rm -rf {0}",
                           "rm -f {0}",
                           "mv -f {0} {1}",
                           "mv -fT {0} {1}",
                           "mv -fT {0} t; mv -fT {1} {0}; mv -fT t {1}",
                           "cp -rT {0} {1}",
                           "cp -aT {0} {1}",
                           "sed -i s/1/{2}/ {0}",
                           "chmod 75{3} {0}",
                           "chmod -R go+w {0}",
                           "chmod u-w {0}",
                           "ln -sfT b/c {0}",
                           makes_hard_links ? "ln -fT {0} {1}" : "cp -fT {0} {1}",
                           "truncate -s {2} {0}",
                           "truncate -s 1{3}00K {0}",
                           "truncate -s 5{3}00K {0}",
                           "printf {2} | dd of={0} conv=notrunc",
                           "{{ echo 1; mv -f {0} {1}; echo {2}; }} >> {0}"};
    const auto* form = forms.at(below(forms.size()));
    const std::array paths{path(), path()};
    const std::array numbers{below(40), below(8)};
    return fmt::format(fmt::runtime(form), paths[0], paths[1], numbers[0], numbers[1]);
  }

  std::mt19937 dice_;
};

}  // namespace

TEST_CASE("random commands are undone exactly") {
  const char* chosen = std::getenv("UNDO_SEED");
  const auto first_seed = static_cast<unsigned>(chosen != nullptr ? std::stoul(chosen) : 1);
  const scratch place;
  server mcp{place};
  for (auto seed = first_seed; seed < first_seed + 40; ++seed) {
    script_writer writer{seed};
    auto scripts = writer.script(15);
    shell(place, "chmod -R u+w .; rm -rf ./*; set +e; " + scripts + "true");
    std::vector<std::pair<json, std::string>> done;  // Each with the tree before it.
    for (auto commands = writer.makes_hard_links ? 1 : 1 + writer.below(3); commands > 0;
         --commands) {
      const auto before = tree_at(place.root);
      const auto script = writer.script(1 + writer.below(12));
      const auto change = mcp.run(script)["changes"];
      scripts += "\n# Then:\n" + script;
      CAPTURE(seed, scripts, change);
      if (tree_at(place.root) != before) REQUIRE(change.is_object());
      if (change.is_object()) done.emplace_back(change, before);
    }
    if (done.empty()) continue;
    CAPTURE(seed, scripts);
    const auto last = tree_at(place.root);
    if (!writer.makes_hard_links && writer.below(2) == 0) {
      const auto back = undo(mcp, done.front().first, {{"since", true}});
      REQUIRE(tree_at(place.root) == done.front().second);
      if (back.is_object()) undo(mcp, back);
      REQUIRE(tree_at(place.root) == last);
    }
    for (const auto& [change, before] : boost::adaptors::reverse(done)) {
      undo(mcp, change);
      REQUIRE(tree_at(place.root) == before);
    }
  }
}
