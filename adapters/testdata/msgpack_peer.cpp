// Packs and unpacks with msgpack-cxx. It first prints the payloads that msgpack_cxx_test.go expects,
// as "NAME HEX". For each "NAME HEX" that it then reads, it unpacks the payload as that type, and prints
// the hex of what it packs again.
#define MSGPACK_NO_BOOST
#include <msgpack.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

template <typename T> struct Single {
	T v;
	MSGPACK_DEFINE(v)
};

struct Two {
	int a = 0, b = 0;
	MSGPACK_DEFINE(a, b)
};

struct Three {
	int a = 0, b = 0, c = 0;
	MSGPACK_DEFINE(a, b, c)
};

struct Derived : Two {
	int c = 0;
	MSGPACK_DEFINE(MSGPACK_BASE(Two), c)
};

struct Reading {
	bool valid;
	int8_t offset;
	uint64_t sequence;
	float gain;
	double range;
	std::string frame;
	std::vector<uint8_t> data;
	std::array<double, 2> position;
	std::vector<Two> points;
	std::map<std::string, float> limits;
	std::optional<int> level;
	MSGPACK_DEFINE(valid, offset, sequence, gain, range, frame, data, position, points, limits, level)
};

template <typename T> void print_packed(const char *prefix, const T &value) {
	msgpack::sbuffer buffer;
	msgpack::pack(buffer, value);
	std::printf("%s", prefix);
	for (size_t i = 0; i < buffer.size(); i++) std::printf("%02x", static_cast<unsigned char>(buffer.data()[i]));
	std::printf("\n");
	std::fflush(stdout);
}

template <typename T> void repack(const std::string &payload) {
	print_packed("", msgpack::unpack(payload.data(), payload.size())->as<T>());
}

int main() {
	print_packed("int-300 ", Single<int>{300});
	print_packed("int-negative ", Single<int>{-1});
	print_packed("double-1e19 ", Single<double>{1e19});
	print_packed("double-3.5 ", Single<double>{3.5});
	print_packed("three ", Three{1, 2, 3});
	print_packed("two ", Two{1, 2});
	print_packed("derived ", Derived{{1, 2}, 3});
	print_packed("reading ", Reading{true, -128, UINT64_MAX, 2, 1e19, "lidar", {0, 255}, {-3, 0.5}, {{1, 2}}, {{"max", 1e19f}}, 7});
	print_packed("empty-reading ", Reading{});

	for (std::string name, hex; std::cin >> name >> hex;) {
		std::string payload;
		for (size_t i = 0; i < hex.size(); i += 2) payload += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
		if (name == "two") repack<Two>(payload);
		else if (name == "three") repack<Three>(payload);
		else if (name == "derived") repack<Derived>(payload);
		else repack<Reading>(payload);
	}
}
