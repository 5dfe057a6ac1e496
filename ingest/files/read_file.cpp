#include "ingest/files/read_file.hpp"

#include <bzlib.h>
#include <zlib.h>

#include <memory>

#include "support/errors.hpp"

namespace braggd {
namespace {

template <class File, class Read, class Close>
std::vector<std::uint8_t> read_all(File* opened, Read read, Close close) {
  constexpr int step_bytes = 1 << 20;
  constexpr std::size_t most_bytes = std::size_t{1} << 30;  // keeps a damaged archive from exhausting memory
  if (opened == nullptr) throw InputError("the file cannot be opened; check its path and permissions");
  const std::unique_ptr<File, Close> file(opened, close);
  std::vector<std::uint8_t> bytes;
  for (int got = step_bytes; got == step_bytes;) {
    if (bytes.size() >= most_bytes) throw InputError("the file unpacks to more than 1 GiB; split it");
    bytes.resize(bytes.size() + step_bytes);
    got = read(file.get(), &*(bytes.end() - step_bytes), step_bytes);
    if (got < 0) throw InputError("the file is damaged; copy it again");
    bytes.resize(bytes.size() - step_bytes + got);
  }
  return bytes;
}

}  // namespace

std::vector<std::uint8_t> read_file(const std::filesystem::path& path) {
  if (path.extension() == ".bz2") return read_all(BZ2_bzopen(path.c_str(), "rb"), BZ2_bzread, BZ2_bzclose);
  return read_all(gzopen(path.c_str(), "rb"), gzread, gzclose);  // zlib passes plain files through
}

}  // namespace braggd
