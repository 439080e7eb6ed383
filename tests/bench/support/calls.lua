-- For wrk: sends the message in BODY with a new id each time, and counts the replies that hold EXPECTED.
local body, expected, pause = os.getenv("BODY"), os.getenv("EXPECTED"), tonumber(os.getenv("PAUSE_MS") or "")
local threads, id = {}, 0
good = 0

function setup(thread)
  table.insert(threads, thread)
end

function init()
  wrk.method = "POST"
  wrk.headers["Authorization"] = "Bearer " .. os.getenv("TOKEN")
  wrk.headers["Mcp-Session-Id"] = os.getenv("SESSION")
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Accept"] = "application/json, text/event-stream"
end

function request()
  id = id + 1
  return wrk.format(nil, nil, nil, '{"id":' .. id .. "," .. body:sub(2))
end

function response(status, _, text)
  if status == 200 and text:find(expected, 1, true) then good = good + 1 end
end

if pause then
  function delay() return pause end
end

function done(summary, latency)
  io.write(string.format('{"requests":%d,"good":%d,"seconds":%f,"p99Ms":%f}\n', summary.requests,
    threads[1]:get("good"), summary.duration / 1e6, latency:percentile(99) / 1000))
end
