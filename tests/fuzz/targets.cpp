// A libFuzzer target for each parser. BRAGGD_FUZZ names the one to run.
#include "tests/fuzz/targets.hpp"

#include <lz4.h>
#include <unistd.h>
#include <boost/algorithm/string.hpp>
#include <fstream>
#include <map>

#include "codec/decode.hpp"
#include "codec/lz4_block.hpp"

#include "daemon/cli/config_file.hpp"
#include "ingest/files/cbf.hpp"
#include "ingest/files/crystfel_crystals.hpp"
#include "ingest/files/crystfel_peaks.hpp"
#include "ingest/files/split_file.hpp"
#include "ingest/files/spot_list.hpp"
#include "ingest/files/unmerged_mtz.hpp"
#include "ingest/files/xds_reflections.hpp"
#include "ingest/settings_reader.hpp"
#include "ingest/stream/stream1.hpp"
#include "ingest/stream/stream2.hpp"
#include "support/errors.hpp"

namespace braggd::fuzz {
namespace {

using FuzzBytes = std::vector<std::uint8_t>;

/// Stands between the parts of a Stream1 message.
constexpr std::string_view part_break = "\n--\n";

/// A copy of its own, so that the sanitizer sees a read beyond it.
SharedBytes own_copy(const auto& bytes) { return share({bytes.begin(), bytes.end()}); }

void use(const std::optional<DetectorMessage>& message) {
  if (const Frame* frame = message ? std::get_if<Frame>(&message->content) : nullptr) decode_if_small(*frame);
}

void fuzz_stream2(ByteSpan input) {
  use(read_stream2(own_copy(input), input.size() % 8 == 0 ? "threshold_1" : ""));
}

void fuzz_stream1(ByteSpan input) {
  std::vector<std::string> pieces;
  const std::string text(input.begin(), input.end());
  boost::iter_split(pieces, text, boost::first_finder(part_break));
  std::vector<SharedBytes> parts;
  for (const std::string& piece : pieces) parts.push_back(own_copy(piece));
  use(read_stream1(parts));
}

/// What the GPUs' decoder takes, liblz4 must take too, with the same result.
void compare_lz4_decoders(ByteSpan block, int bytes) {
  FuzzBytes ours(bytes);
  FuzzBytes theirs(bytes);
  if (!decode_lz4_block<Solo>(block.data(), static_cast<int>(block.size()), ours.data(), bytes)) return;
  const int made =
      LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(theirs.data()),
                          static_cast<int>(block.size()), bytes);
  if (made != bytes || ours != theirs) std::abort();
}

/// The first bytes are the encoding, the width, the height, the depth and the sign.
void fuzz_chunk(ByteSpan input) {
  if (input.size() < 5) return;
  const auto encoding = static_cast<Encoding>(input[0] % 6);
  const int pixel_bytes = encoding == Encoding::byte_offset ? 4 : 1 << input[3] % 3;
  const Frame frame{
      .format = {{input[1] + 1, input[2] % 16 + 1}, pixel_bytes, static_cast<Negatives>(input[4] % 3)},
      .encoding = encoding,
      .data = own_copy(input.subspan(5))};
  compare_lz4_decoders(frame.data.span, static_cast<int>(frame.format.bytes()));
  decode(frame);
}

void fuzz_cbf(ByteSpan input) { decode_if_small(parse_cbf(own_copy(input)).frame); }

/// As user data, and as a configuration file.
void fuzz_settings(ByteSpan input) {
  const std::string text(input.begin(), input.end());
  SeriesHeader header;
  read_user_data(text, header);
  std::ofstream(scratch_file()) << text;
  for (const auto& [name, values] : read_config_file(scratch_file()))
    apply_setting(header.user, boost::replace_all_copy(name.substr(2), "-", "_"), boost::join(values, ","));
}

void fuzz_spot_list(ByteSpan input) { parse_spot_list(input); }
void fuzz_crystfel(ByteSpan input) {
  parse_crystfel_peaks({reinterpret_cast<const char*>(input.data()), input.size()});
}

void fuzz_crystals(ByteSpan input) {
  std::ofstream(scratch_file()) << std::string(input.begin(), input.end());
  read_crystfel_crystals(scratch_file(), [](const ListedCrystal& /*crystal*/) {});
}

void fuzz_split(ByteSpan input) { parse_split({reinterpret_cast<const char*>(input.data()), input.size()}); }
void fuzz_mtz(ByteSpan input) { parse_unmerged_mtz({input.begin(), input.end()}, make_memory_store); }
void fuzz_xds(ByteSpan input) { parse_xds_reflections(input, make_memory_store); }

const std::map<std::string, void (*)(ByteSpan)>& fuzz_targets() {
  static const std::map<std::string, void (*)(ByteSpan)> all{
      {"cbf", fuzz_cbf},           {"chunk", fuzz_chunk},       {"mtz", fuzz_mtz},
      {"nxmx", fuzz_nxmx},         {"settings", fuzz_settings}, {"spot_list", fuzz_spot_list},
      {"stream1", fuzz_stream1},   {"stream2", fuzz_stream2},   {"xds", fuzz_xds},
      {"crystfel", fuzz_crystfel}, {"crystals", fuzz_crystals}, {"split", fuzz_split}};
  return all;
}

void (*chosen_target)(ByteSpan);

}  // namespace

const std::filesystem::path& scratch_file() {
  static const auto path =
      std::filesystem::temp_directory_path() / ("braggd-fuzz-" + std::to_string(getpid()));
  return path;
}

void decode_if_small(const Frame& frame) {
  if (frame.format.bytes() < 1 << 20) decode(frame);
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("BRAGGD_FUZZ");
  chosen_target = fuzz_targets().at(name != nullptr ? name : "");
  return 0;
}

/// Input is either used or refused. Any other exception is a finding.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  chosen_target({data, size});
  return 0;
} catch (const InputError&) {
  return 0;
}

}  // namespace braggd::fuzz
