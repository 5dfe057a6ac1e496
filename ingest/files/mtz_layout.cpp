#include "ingest/files/mtz_layout.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/endian/conversion.hpp>
#include <sstream>

#include "support/errors.hpp"

namespace braggd {
namespace {

constexpr std::int64_t header_record_bytes = 80;
/// In the MTZ format, a batch header is three text records and a block of 4-byte integers and reals.
constexpr std::int64_t mtz_batch_integers = 29, mtz_batch_reals = 156;
constexpr std::int64_t batch_bytes = 3 * header_record_bytes + 4 * (mtz_batch_integers + mtz_batch_reals);

void require_layout(bool holds) {
  if (!holds) throw InputError("its MTZ headers are damaged, or it is cut short; copy or export it again");
}

/// The first numbers after a record's keyword, each of which must be a count.
template <std::size_t Count>
std::array<std::int64_t, Count> counts_in_record(const std::string& record) {
  std::istringstream words(record);
  std::string keyword;
  words >> keyword;
  std::array<std::int64_t, Count> counts{};
  constexpr int count_limit = 1 << 30;  // so that products of counts cannot overflow
  for (std::int64_t& each : counts) require_layout(words >> each && each >= 0 && each < count_limit);
  return counts;
}

}  // namespace

bool is_mtz_file(ByteSpan file) {
  return std::string_view(reinterpret_cast<const char*>(file.data()), file.size()).starts_with("MTZ ");
}

void check_mtz_layout(ByteSpan file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (!is_mtz_file(file)) throw InputError("this is not an MTZ file; give one such as unmerged.mtz");
  require_layout(std::ssize(file) >= header_record_bytes);
  // Bytes 4 to 7 give the headers' position, in 4-byte words counted from 1. The machine stamp follows.
  const bool big_endian = (file[9] & 0xF0) == 0x10;
  const std::int64_t headers = 4 * (std::int64_t{big_endian ? boost::endian::load_big_s32(&file[4])
                                                            : boost::endian::load_little_s32(&file[4])} -
                                    1);
  require_layout(headers >= header_record_bytes);
  const auto record_at = [&](std::int64_t place) {
    require_layout(place + header_record_bytes <= std::ssize(file));
    return boost::to_upper_copy(std::string(text.substr(place, header_record_bytes)), std::locale::classic());
  };
  // Far above any real file's; gemmi reserves room for them.
  constexpr int most_operators_or_datasets = 10000;
  std::int64_t place = headers;
  std::int64_t batches = -1;
  for (std::string record; !(record = record_at(place)).starts_with("END"); place += header_record_bytes) {
    require_layout(
        std::ranges::all_of(record.substr(0, 4), [](unsigned char c) { return std::isupper(c) != 0; }));
    if (record.starts_with("SYMI") || record.starts_with("NDIF"))
      require_layout(counts_in_record<1>(record)[0] < most_operators_or_datasets);
    if (!record.starts_with("NCOL")) continue;
    const auto [columns, rows, stated_batches] = counts_in_record<3>(record);
    batches = stated_batches;
    require_layout(columns >= 3 && rows > 0 && 4 * columns * rows <= headers &&
                   batches * batch_bytes <= std::ssize(file));
  }
  require_layout(batches >= 0);
  // History may come before the batch headers.
  while (batches > 0 && !record_at(place).starts_with("MTZB")) place += header_record_bytes;
  for (place += header_record_bytes; batches-- > 0; place += batch_bytes) {
    const auto counts = counts_in_record<4>(record_at(place));
    require_layout(counts[2] == mtz_batch_integers && counts[3] == mtz_batch_reals);
  }
}

}  // namespace braggd
