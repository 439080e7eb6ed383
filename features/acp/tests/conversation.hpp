#pragma once

#include <sys/stat.h>

#include "support/cli_json.hpp"

namespace bulkhead::testing {

inline const std::string acp_on =
    "governance.acp_adapter_enabled = true\nlimits.shutdown_grace_ms = 200\n";

inline json notification(const std::string& method, json params) {
  return {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
}

inline json result(const json& id, json value) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(value)}};
}

inline std::string refusal_in(const json& response) {
  return response.value("/error/message"_json_pointer, "none: " + response.dump());
}

inline void allow(const scratch& place,
                  std::vector<std::string> flags = {"--allow", "all", "--approve"}) {
  flags.insert(flags.begin(), {"acp", "policy", "--reason", "trusted"});
  printed(place, flags);
}

/// The test is both the editor and, through two FIFOs, the agent.
struct conversation {
  explicit conversation(const scratch& place, std::vector<std::string> flags = {},
                        const std::string& prelude = {})
      : agent(fifo(place, "from_agent"), fifo(place, "to_agent")),
        editor(place,
               {"acp", "--", "sh", "-c",
                prelude + "exec 3<&0; cat <&3 >to_agent & exec cat from_agent"},
               {.flags = std::move(flags)}, -1) {}

  static os::descriptor fifo(const scratch& place, const char* name) {
    ::mkfifo((place.root / name).c_str(), 0600);
    return os::open_file(place.root / name, O_RDWR);
  }

  json ask(const std::string& method, json params) {
    params.emplace("sessionId", "s1");
    return agent.ask(method, std::move(params));
  }

  json start(const std::string& command, json params = json::object()) {
    params["command"] = command;
    const auto created = ask("terminal/create", std::move(params));
    if (!created.contains("result")) throw std::runtime_error{created.dump()};
    return created["result"];
  }

  json update_with(const std::string& text) {
    for (;;) {
      if (const auto message = editor.receive().value();
          message.dump().find(text) != std::string::npos)
        return message["params"]["update"];
    }
  }

  server agent;
  server editor;
};

}  // namespace bulkhead::testing
