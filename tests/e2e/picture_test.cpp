// An image that a model's API rejects ends its user's conversation for good.

#include "base/base64.hpp"
#include "base/child.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using namespace std::string_literals;

namespace {

std::string output_of(const std::vector<std::string>& words) {
  const auto [status, output] = os::run_program(words, std::chrono::minutes{2});
  INFO(output);
  REQUIRE(status == 0);
  return output;
}

void draw(const scratch& place, const std::string& name, const std::string& source,
          const char* frames = "1") {
  output_of({"ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-frames:v", frames,
             place.root / name});
}

struct seen_image {
  seen_image(const scratch& place, const std::string& name) {
    server mcp{place};
    const auto response = mcp.response_to(mcp.begin("fs_read", {{"path", name}}));
    const tool_reply reply{response};
    INFO(reply.text);
    REQUIRE(reply.error.empty());
    CHECK_FALSE(response["result"].contains("structuredContent"));
    const auto& block = response["result"]["content"].at(1);
    text = reply.text;
    type = block["mimeType"];
    bytes = from_base64(block["data"].get<std::string>());
    place.write("seen", bytes);
    form = output_of({"ffprobe", "-v", "error", "-show_entries", "stream=codec_name,width,height",
                      "-of", "csv=p=0", place.root / "seen"});
  }

  std::string text;
  std::string type;
  std::string bytes;
  std::string form;  // As another decoder finds it.
};

}  // namespace

TEST_CASE("an image that every API takes comes as it is, whatever its name") {
  const std::string kind = GENERATE("png", "jpeg", "webp");
  const scratch place;
  draw(place, "a." + kind, "testsrc=s=2000x30");
  fs::rename(place.root / ("a." + kind), place.root / "a.dat");

  const seen_image seen{place, "a.dat"};

  CHECK(seen.type == "image/" + kind);
  CHECK(seen.bytes == place.read("a.dat"));
  CHECK_THAT(seen.text, has("2000x30"));
}

TEST_CASE("an image with too many pixels is scaled, and one that moves is its first frame") {
  const auto [name, size, frames, form] =
      GENERATE(table<std::string, std::string, const char*, std::string>({
          {"a.png", "4000x100", "1", "png,2000,50"},
          {"a.jpg", "100x4000", "1", "mjpeg,50,2000"},
          {"a.webp", "9000x2", "1", "png,2000,1"},
          {"a.webp", "64x48", "3", "png,64,48"},
          {"a.gif", "64x48", "3", "png,64,48"},
      }));
  const scratch place;
  draw(place, name, "testsrc=s=" + size, frames);

  const seen_image seen{place, name};

  CHECK(seen.form == form);
  CHECK_THAT(seen.text, has(size) && has("is shown"));
}

TEST_CASE("an image with too many bytes is scaled until it fits, or refused") {
  const scratch place{"files.max_image_bytes = 100000"};
  draw(place, "noise.png", "color=s=600x400,noise=alls=100");
  REQUIRE(fs::file_size(place.root / "noise.png") > 100'000);

  CHECK(seen_image{place, "noise.png"}.bytes.size() <= 100'000);

  write_file(place.config, "files.max_image_bytes = 0");
  CHECK_THAT(server{place}.call("fs_read", {{"path", "noise.png"}}).text,
             has("invalid_argument") && has("files.max_image_bytes"));
}

TEST_CASE("a photo that is scaled is upright") {
  const scratch place;
  draw(place, "a.jpg", "color=black:s=4000x200,drawbox=w=2000:c=white:t=fill");
  const auto turned_right =
      "\xFF\xE1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
  place.write("a.jpg", place.read("a.jpg").insert(2, turned_right));

  CHECK(seen_image{place, "a.jpg"}.form == "mjpeg,100,2000");

  output_of({"ffmpeg", "-v", "error", "-i", place.root / "seen", "-vf", "scale=1:2:flags=neighbor",
             "-pix_fmt", "gray", "-f", "rawvideo", place.root / "halves"});
  const auto halves = place.read("halves");
  CHECK(static_cast<unsigned char>(halves.at(0)) > 200);
  CHECK(static_cast<unsigned char>(halves.at(1)) < 50);
}

TEST_CASE("an image that is cut short is refused with the cause") {
  const std::string name = GENERATE("a.png", "a.jpg", "a.webp");
  const scratch place;
  draw(place, name, "testsrc=s=320x240");
  const auto whole = place.read(name);
  server mcp{place};

  for (const auto size : {std::size_t{33}, whole.size() / 2}) {
    place.write(name, whole.substr(0, size));
    const auto reply = mcp.call("fs_read", {{"path", name}});
    CHECK(reply.error == "invalid_argument");
    CHECK_THAT(reply.text, has("cut short"));
  }
}

TEST_CASE("a header that promises billions of pixels is refused unread") {
  const scratch place;
  place.write("a.gif", "GIF89a\xFF\xFF\xFF\xFF\0\0\0;"s);
  CHECK_THAT(server{place}.call("fs_read", {{"path", "a.gif"}}).text, has("above the limit"));
}

TEST_CASE("decoding an image keeps to the memory that a command may have") {
  const scratch place{"limits.max_memory_bytes = 67108864"};
  draw(place, "small.png", "color=s=500x500");
  draw(place, "large.png", "color=s=5000x5000");

  CHECK(seen_image{place, "small.png"}.form == "png,500,500");
  CHECK_THAT(server{place}.call("fs_read", {{"path", "large.png"}}).text, has("more memory"));
}
