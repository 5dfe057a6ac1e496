#include "ingest/stream/cbor.hpp"

#include <cbor.h>

#include <array>
#include <utility>

namespace braggd {
namespace {

/// These two limits bound the stack and the memory that a message can take. A detector's own fields need a
/// small fraction of each.
constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_items = 100000;
/// Stands for the length of an indefinite-length container, which ends at a break code.
constexpr std::uint64_t until_break = ~std::uint64_t{0};

/// Builds the tree from the tokens of libcbor's streaming decoder. Bad input sets `fault` and never throws,
/// because an exception must not pass through libcbor's C code.
class TreeBuilder {
 public:
  TreeBuilder(CborDocument& document, KeyFilter is_wanted) : document_(document), is_wanted_(is_wanted) {}

  [[nodiscard]] bool is_done() const { return !document_.fault.empty() || (items_ > 0 && open_.empty()); }

  void add(Json value) {
    place(std::move(value));
    close_finished();
  }

  void add_bytes(ByteSpan bytes) { add(is_skipping() ? Json() : document_.add_bytes(bytes)); }

  void open(Json container, std::uint64_t children, std::optional<std::string> key = {}) {
    if (open_.size() == deepest_nesting) return fail("it is nested too deeply");
    if (is_skipping()) return skip(container.is_object() && !key, children);
    const bool is_outermost_map = container.is_object() && !key && std::exchange(awaits_map_, false);
    Json* placed = place(std::move(container));
    if (placed == nullptr) return fail("a map's key is not plain");
    open_.push_back({placed, children, std::move(key), is_outermost_map});
    close_finished();
  }

  void take_break() {
    if (open_.empty() || open_.back().remaining != until_break) return fail("it has a stray break code");
    open_.pop_back();
    close_finished();
  }

  void fail(const char* why) { document_.fault = why; }

 private:
  struct Container {
    Json* json{};                    // null if it is being skipped
    std::uint64_t remaining{};       // values still to come
    std::optional<std::string> key;  // the key of a map's next value
    bool is_outermost_map{};
  };

  /// Whether the next item is left out of the tree.
  [[nodiscard]] bool is_skipping() const {
    if (open_.empty()) return false;
    const Container& parent = open_.back();
    return parent.json == nullptr ||
           (parent.is_outermost_map && parent.key && is_wanted_ != nullptr && !is_wanted_(*parent.key));
  }

  /// Opens a container that is left out of the tree. In a skipped map, keys are counted as values, so the
  /// number of children is doubled, unless that could overflow.
  void skip(bool is_map, std::uint64_t children) {
    if (is_map && children != until_break && children > until_break / 4) return fail("it is cut short");
    place(nullptr);
    open_.push_back({nullptr, is_map && children != until_break ? 2 * children : children});
    close_finished();
  }

  /// Adds a value to the open container, and returns its address in the tree. Returns null for a key, or
  /// inside a skipped container.
  Json* place(Json value) {
    if (!open_.empty() && open_.back().json == nullptr) {
      if (open_.back().remaining != until_break) --open_.back().remaining;
      return nullptr;
    }
    if (is_skipping()) value = nullptr;
    if (++items_ > most_items) fail("it has too many items");
    if (open_.empty()) return &(document_.root = std::move(value));
    Container& parent = open_.back();
    if (parent.json->is_object() && !parent.key) {
      parent.key = value.is_string() ? value.get<std::string>() : to_text(value);
      return nullptr;
    }
    if (parent.remaining != until_break) --parent.remaining;
    Json& slot = parent.key ? (*parent.json)[*parent.key] : parent.json->emplace_back();
    parent.key.reset();
    return &(slot = std::move(value));
  }

  void close_finished() {
    while (!open_.empty() && open_.back().remaining == 0) open_.pop_back();
  }

  CborDocument& document_;
  KeyFilter is_wanted_;
  bool awaits_map_ = true;
  std::vector<Container> open_;
  std::size_t items_{};
};

TreeBuilder& builder(void* context) { return *static_cast<TreeBuilder*>(context); }

cbor_callbacks make_callbacks() {
  const auto plain = [](void* b, auto value) { builder(b).add(value); };
  const auto negative = [](void* b, auto value) { builder(b).add(~static_cast<std::int64_t>(value)); };
  cbor_callbacks on = cbor_empty_callbacks;
  on.uint8 = plain, on.uint16 = plain, on.uint32 = plain, on.uint64 = plain;
  on.negint8 = negative, on.negint16 = negative, on.negint32 = negative, on.negint64 = negative;
  on.float2 = plain, on.float4 = plain, on.float8 = plain, on.boolean = plain;
  on.null = on.undefined = [](void* b) { builder(b).add(nullptr); };
  on.string = [](void* b, cbor_data data, auto size) { builder(b).add(std::string(data, data + size)); };
  on.byte_string = [](void* b, cbor_data data, auto size) { builder(b).add_bytes({data, size}); };
  on.string_start = on.byte_string_start = [](void* b) {
    builder(b).open(Json::object(), 1, "$pieces");
    builder(b).open(Json::array(), until_break);
  };
  on.indef_array_start = [](void* b) { builder(b).open(Json::array(), until_break); };
  on.indef_map_start = [](void* b) { builder(b).open(Json::object(), until_break); };
  on.array_start = [](void* b, auto size) { builder(b).open(Json::array(), size); };
  on.map_start = [](void* b, auto size) { builder(b).open(Json::object(), size); };
  on.tag = [](void* b, auto tag) { builder(b).open({{"$tag", tag}}, 1, "$value"); };
  on.indef_break = [](void* b) { builder(b).take_break(); };
  return on;
}

class Writer {
 public:
  explicit Writer(const CborDocument& document) : document_(document) {}

  void write(const Json& item) {
    if (const std::optional<ByteSpan> payload = document_.bytes(item)) {
      head(cbor_encode_bytestring_start, payload->size());
      bytes.insert(bytes.end(), payload->begin(), payload->end());
    } else if (item.contains("$tag")) {
      head(cbor_encode_tag, item["$tag"].get<std::uint64_t>());
      write(item["$value"]);
    } else if (item.is_structured()) {
      head(item.is_object() ? cbor_encode_map_start : cbor_encode_array_start, item.size());
      for (const auto& child : item.items()) {
        if (item.is_object()) write(child.key());
        write(child.value());
      }
    } else {
      Json::to_cbor(item, bytes);
    }
  }

  std::vector<std::uint8_t> bytes;

 private:
  template <class Encode>
  void head(Encode encode, std::uint64_t value) {
    std::array<std::uint8_t, 9> buffer{};  // a CBOR head is one byte and an argument of up to eight
    const std::size_t size = encode(value, buffer.data(), buffer.size());
    bytes.insert(bytes.end(), buffer.data(), buffer.data() + size);
  }

  const CborDocument& document_;
};

}  // namespace

Json CborDocument::add_bytes(ByteSpan bytes) {
  byte_strings.push_back(bytes);
  return {{"$bytes", byte_strings.size() - 1}};
}

std::optional<ByteSpan> CborDocument::bytes(const Json& item) const {
  const auto index = item.find("$bytes");
  if (index == item.end() || !index->is_number_unsigned() || index->get<std::size_t>() >= byte_strings.size())
    return {};
  return byte_strings[index->get<std::size_t>()];
}

Json tagged(std::uint64_t tag, Json value) { return {{"$tag", tag}, {"$value", std::move(value)}}; }

const Json& untagged(const Json& item, std::uint64_t tag) {
  return field(item, "$tag") == tag ? field(item, "$value") : nothing();
}

CborDocument read_cbor(ByteSpan message, KeyFilter is_wanted) {
  static const cbor_callbacks callbacks = make_callbacks();
  CborDocument document;
  TreeBuilder tree(document, is_wanted);
  while (!tree.is_done()) {
    const cbor_decoder_result result = cbor_stream_decode(message.data(), message.size(), &callbacks, &tree);
    if (result.status != CBOR_DECODER_FINISHED) {
      tree.fail(result.status == CBOR_DECODER_NEDATA ? "it is cut short" : "it is not CBOR");
    } else {
      message = message.subspan(result.read);
    }
  }
  return document;
}

std::vector<std::uint8_t> write_cbor(const CborDocument& document) {
  Writer writer(document);
  writer.write(document.root);
  return std::move(writer.bytes);
}

}  // namespace braggd
