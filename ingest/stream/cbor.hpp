// CBOR as a JSON tree, so that a message is read and written like any other document.
// JSON lacks three things, which are spelt {"$tag": number, "$value": item}, {"$bytes": index} and, for a
// string that is sent in pieces, {"$pieces": list}.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/frame.hpp"
#include "support/json.hpp"

namespace braggd {

struct CborDocument {  // NOLINT(bugprone-exception-escape): a null Json is made without throwing
  Json root;
  std::vector<ByteSpan> byte_strings;  // not copied: they point into the message
  std::string fault;                   // why reading stopped early; `root` holds what was read

  /// Returns the item that stands for `bytes`, which must outlive the document.
  Json add_bytes(ByteSpan bytes);

  [[nodiscard]] std::optional<ByteSpan> bytes(const Json& item) const;
};

Json tagged(std::uint64_t tag, Json value);

/// The value inside an item that has this tag; null for any other item.
const Json& untagged(const Json& item, std::uint64_t tag);

using KeyFilter = bool (*)(const std::string& key);

/// Reads one CBOR item. In the outermost map, a value whose key `is_wanted` rejects becomes null, and its
/// contents do not count towards the limit on items.
CborDocument read_cbor(ByteSpan message, KeyFilter is_wanted = nullptr);
std::vector<std::uint8_t> write_cbor(const CborDocument& document);

}  // namespace braggd
