#include "tools/provider.hpp"

namespace bulkhead {
namespace {

const tool* named(std::string_view name, const std::vector<tool>& among) {
  const auto found = std::ranges::find(among, name, &tool::name);
  return found == among.end() ? nullptr : &*found;
}

class fixed_list final : public tool_provider {
 public:
  fixed_list(std::vector<tool> tools, std::vector<tool> methods)
      : tools_(std::move(tools)), methods_(std::move(methods)) {}

  json list(const mcp::item_kind& kind) const override {
    auto definitions = json::array();
    if (&kind != &mcp::tool_kind) return definitions;
    for (const auto& each : tools_) definitions.push_back(definition_of(each));
    return definitions;
  }

  std::optional<item_traits> find(const mcp::item_kind& kind,
                                  std::string_view name) const override {
    const auto* found = &kind == &mcp::tool_kind ? named(name, tools_) : nullptr;
    if (found == nullptr) return std::nullopt;
    return item_traits{.gives_task = found->gives_task};
  }

  std::optional<call_plan> plan(const std::string& name, json& given) const override {
    const auto* found = named(name, tools_);
    if (found == nullptr) found = named(name, methods_);
    if (found == nullptr) return std::nullopt;
    return found->plan(arguments{found->parameters, std::move(given)});
  }

  std::vector<std::string> tool_names() const override {
    std::vector<std::string> names;
    std::ranges::transform(tools_, std::back_inserter(names), &tool::name);
    return names;
  }

 private:
  const std::vector<tool> tools_;
  const std::vector<tool> methods_;
};

}  // namespace

std::unique_ptr<tool_provider> provider_of(std::vector<tool> tools, std::vector<tool> methods) {
  return std::make_unique<fixed_list>(std::move(tools), std::move(methods));
}

}  // namespace bulkhead
