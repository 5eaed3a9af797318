// What the workers in C++ share of the protocol of ../worker.go.
#pragma once

#include <chrono>
#include <iostream>
#include <string_view>
#include <vector>

inline void require(bool ok, std::string_view problem) {
  if (!ok) {
    std::cerr << problem << std::endl;
    std::_Exit(1);
  }
}

inline int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

struct Tally {
  int64_t count = 0, gaps = 0, start = 0, end = 0;
  std::vector<int64_t> times;

  void emit() const {
    std::cout << "{\"Count\":" << count << ",\"Gaps\":" << gaps << ",\"Start\":" << start << ",\"End\":" << end
              << ",\"Times\":[";
    for (size_t i = 0; i < times.size(); i++) std::cout << (i ? "," : "") << times[i];
    std::cout << "]}" << std::endl;
  }
};
