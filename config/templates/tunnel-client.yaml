{header}
# Pinned to tunnel-client {client_version}. It refuses keys that it does not know, so the pin is this
# comment, and `bulkhead install` enforces it.
config_version: 1
control_plane:
  tunnel_id: {tunnel_id}
  api_key: {api_key}
  max_inflight_requests: {max_inflight_requests}
health:
  listen_addr: "127.0.0.1:0"
  url_file: {health_url_file}
mcp:
  max_concurrent_requests: {max_concurrent_requests}
  stdio_send_initialized_notification: true
  commands:
    - channel: main
      command: {command}
