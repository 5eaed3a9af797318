// The Note of peer_test.go, as the msgpack map that the Go peer sends.
#pragma once

#include <cstdint>
#include <string>

enum Verb { kEcho, kHold, kExplode, kGoexit, kStumble, kQuit, kForward, kLater, kIgnore };

struct Note {
  int64_t from = 0, seq = 0, verb = kEcho;
  bool is_whole = true;  // each byte of its body is the low byte of seq
};

inline std::string PackNote(const Note& note, size_t body_size) {
  std::string bytes = "\x84";
  auto append = [&](const char* key_and_tag, uint64_t value, int byte_count) {
    bytes += key_and_tag;
    while (byte_count-- > 0) bytes += static_cast<char>(value >> 8 * byte_count);
  };
  append("\xa4" "From\xcf", note.from, 8);
  append("\xa3" "Seq\xce", note.seq, 4);
  append("\xa4" "Verb\xcc", note.verb, 1);
  append("\xa4" "Body\xc6", body_size, 4);
  return bytes.append(body_size, static_cast<char>(note.seq));
}

inline Note UnpackNote(const std::string& bytes) {
  size_t offset = 1;
  // Skips a key, and reads an unsigned integer or the length of a binary.
  auto read_value = [&] {
    offset += 1 + (bytes.at(offset) & 31);
    const uint8_t tag = bytes.at(offset++);
    int64_t value = tag < 0x80 ? tag : 0;
    for (int byte_count = tag >= 0xcc ? 1 << (tag & 3) : tag >= 0xc4 ? 1 << (tag - 0xc4) : 0; byte_count > 0; byte_count--) {
      value = value << 8 | static_cast<uint8_t>(bytes.at(offset++));
    }
    return value;
  };
  Note note{read_value(), read_value(), read_value()};
  const size_t body_size = read_value();
  note.is_whole = bytes.compare(offset, std::string::npos, std::string(body_size, static_cast<char>(note.seq))) == 0;
  return note;
}
