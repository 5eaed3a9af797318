// The examples' payload: a msgpack map of a few named numbers, as in examples/legacy. The bus carries
// any bytes, and a real program would use a library such as msgpack-cxx.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <variant>

using Number = std::variant<int64_t, double>;
// At most 15 entries, with names of at most 31 bytes.
using Record = std::map<std::string, Number>;

inline std::string PackRecord(const Record& record) {
  std::string bytes(1, static_cast<char>(0x80 | record.size()));
  for (const auto& [name, number] : record) {
    uint64_t bits;
    std::visit([&](auto value) { std::memcpy(&bits, &value, sizeof bits); }, number);
    bytes += static_cast<char>(0xa0 | name.size()) + name + (std::holds_alternative<double>(number) ? '\xcb' : '\xd3');
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(bits >> shift);
  }
  return bytes;
}

// Throws for bytes that are no such map. The library catches, counts and logs an SPI's exception.
inline Record UnpackRecord(const std::string& bytes) {
  size_t offset = 0;
  auto read_bits = [&](int byte_count) {
    uint64_t bits = 0;
    while (byte_count-- > 0) bits = bits << 8 | static_cast<uint8_t>(bytes.at(offset++));
    return bits;
  };
  auto read_length = [&](uint64_t tag, uint64_t max_length) {
    const uint64_t length = read_bits(1) ^ tag;
    if (length > max_length) throw std::invalid_argument("the payload is not a small msgpack map");
    return length;
  };
  auto read_number = [&]() -> Number {
    const uint64_t tag = read_bits(1);
    if (tag < 0x80 || tag >= 0xe0) return int64_t{static_cast<int8_t>(tag)};
    if (tag < 0xcb || tag > 0xd3) throw std::invalid_argument("a value is neither an integer nor a float64");
    const int byte_count = 1 << (tag & 3), unused_bits = 64 - 8 * byte_count;
    const uint64_t bits = read_bits(byte_count);
    if (tag >= 0xd0) return static_cast<int64_t>(bits << unused_bits) >> unused_bits;
    if (tag >= 0xcc) return static_cast<int64_t>(bits);
    double value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  };

  Record record;
  for (uint64_t count = read_length(0x80, 15); count > 0; count--) {
    const size_t name_size = read_length(0xa0, 31);
    const std::string name = bytes.substr(offset, name_size);
    offset += name_size;
    record[name] = read_number();
  }
  return record;
}

template <typename T> T GetField(const Record& record, const std::string& name) {
  return std::visit([](auto value) { return static_cast<T>(value); }, record.at(name));
}
