#include "codec/decode.hpp"

#include <lz4.h>
#include <rapidcheck.h>

#include "codec/bitshuffle.hpp"
#include "codec/chunk.hpp"
#include "codec/lz4_block.hpp"
#include "support/errors.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

using Bytes = std::vector<std::uint8_t>;

Frame encoded(ImageFormat format, Encoding encoding, Bytes bytes) {
  return {.format = format, .encoding = encoding, .data = share(std::move(bytes))};
}

Bytes lz4_block(const Bytes& plain) {
  Bytes packed(LZ4_compressBound(static_cast<int>(plain.size())));
  packed.resize(LZ4_compress_default(reinterpret_cast<const char*>(plain.data()),
                                     reinterpret_cast<char*>(packed.data()), static_cast<int>(plain.size()),
                                     static_cast<int>(packed.size())));
  return packed;
}

TEST_CASE("a chunk that is copied as it is walked arrives whole") {
  const Frame frame = test::Canvas({701, 413}, 2, 30).frame();
  Bytes copy(frame.data.span.size());
  REQUIRE(copy.size() > 150000);  // more than is copied at once
  walk_chunk(frame, copy.data());
  CHECK(std::ranges::equal(copy, frame.data.span));
}

TEST_CASE("bitshuffle-LZ4 agrees with the reference library, byte for byte") {
  const Bytes pixels{1, 0, 0, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0, 1, 0};
  const Bytes chunk{0,    0,    0, 0, 0, 0, 0,    0x10, 0, 0, 0x20, 0, 0, 0, 0, 0x0F,
                    0x31, 0x81, 8, 0, 1, 0, 0x80, 8,    0, 0, 0,    0, 0, 0, 0};
  CHECK(decode(encoded({{8, 1}, 2}, Encoding::bitshuffle_lz4, chunk)) == pixels);
  CHECK(compress_bitshuffle_lz4(pixels, 2) == chunk);
}

TEST_CASE("bitshuffle-LZ4 goes there and back for any size, depth and block") {
  CHECK(rc::check([] {
    const ImageFormat format{{*rc::gen::inRange(1, 200), *rc::gen::inRange(1, 60)},
                             *rc::gen::element(1, 2, 4)};
    const auto block_bytes = static_cast<std::size_t>(8 * format.pixel_bytes) * *rc::gen::inRange(1, 300);
    const Bytes pixels =
        test::Canvas(format.size, format.pixel_bytes, *rc::gen::element(0.01, 3.0, 1e9)).bytes();
    const Bytes chunk = compress_bitshuffle_lz4(pixels, format.pixel_bytes, block_bytes);
    RC_ASSERT(decode(encoded(format, Encoding::bitshuffle_lz4, chunk)) == pixels);
  }));
}

TEST_CASE("every shortened chunk is corrupt, and so is one of another size") {
  const test::Canvas canvas({37, 11}, 2, 2.0);
  const Bytes chunk = compress_bitshuffle_lz4(canvas.bytes(), 2, 256);
  for (auto end = chunk.begin(); end != chunk.end(); ++end) {
    REQUIRE_THROWS_AS(decode(encoded(canvas.format, Encoding::bitshuffle_lz4, {chunk.begin(), end})),
                      CorruptFrame);
  }
  CHECK_THROWS_AS(decode(encoded({{37, 12}, 2}, Encoding::bitshuffle_lz4, chunk)), CorruptFrame);
  CHECK_THROWS_AS(decode(encoded({{37, 12}, 2}, Encoding::raw, canvas.bytes())), CorruptFrame);
}

TEST_CASE("the GPUs' LZ4 decoder accepts nothing that liblz4 rejects, and gives the same bytes") {
  const Bytes plain = test::Canvas({64, 16}, 2, 0.2).bytes();
  const int size = static_cast<int>(plain.size());
  std::mt19937 random(3);
  int rejected = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes block = lz4_block(plain);
    if (trial > 0) block[random() % block.size()] = random();
    Bytes ours(size);
    Bytes theirs(size);
    if (!decode_lz4_block<Solo>(block.data(), static_cast<int>(block.size()), ours.data(), size)) {
      REQUIRE(trial > 0);
      ++rejected;
      continue;
    }
    REQUIRE(LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                                reinterpret_cast<char*>(theirs.data()), static_cast<int>(block.size()),
                                size) == size);
    REQUIRE(ours == theirs);
  }
  CHECK(rejected > 500);
}

TEST_CASE("byte-offset data widen as they must, and negative pixels become all ones") {
  const Bytes packed{5, 0xFA, 0x80, 0x2D, 0x01, 0x80, 0x00, 0x80, 0x00, 0x00, 0x01, 0x00};
  test::Canvas expected({4, 1}, 4, 0);
  expected.values = {5, 0xFFFFFFFF, 300, 65836};
  CHECK(decode(encoded(expected.format, Encoding::byte_offset, packed)) == expected.bytes());
  CHECK_THROWS_AS(decode(encoded({{5, 1}, 4}, Encoding::byte_offset, packed)), CorruptFrame);
}

}  // namespace
}  // namespace braggd
