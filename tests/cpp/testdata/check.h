// What the scenarios share. Each is a function that runs in a process of its own.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <thread>

#include "datacenter/api_factory.h"

using namespace datacenter;
using namespace std::chrono_literals;

#define CHECK(...)                                                                \
  do {                                                                            \
    if (!(__VA_ARGS__)) {                                                         \
      std::fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      _exit(1);                                                                   \
    }                                                                             \
  } while (false)

#define WAIT_UNTIL(...)                                                           \
  for (auto deadline = std::chrono::steady_clock::now() + 50s; !(__VA_ARGS__);) { \
    CHECK(std::chrono::steady_clock::now() < deadline);                           \
    std::this_thread::sleep_for(200us);                                           \
  }

inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(name)                                               \
  static void name();                                                \
  static const bool has_##name = scenarios.emplace(#name, name).second; \
  static void name()

inline void PrintLine(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

inline bool Contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

// An SPI that calls a function.
struct SubSpi : ISubSpi {
  explicit SubSpi(std::function<void(const STRING&)> on_message) : on_message(std::move(on_message)) {}
  void OnRecvSubMsg(const std::string&, const std::string& msg) override { on_message(msg); }
  std::function<void(const STRING&)> on_message;
};

struct CountingSpi : ISubSpi {
  void OnRecvSubMsg(const std::string&, const STRING&) override { count++; }
  std::atomic<int> count{0};
};

template <typename Api> Api Connect(Api api, const std::string& address = "label") {
  CHECK(api->Connect(address));
  return api;
}

inline ApiPtr<ISubApi> Subscribe(const std::string& name, ISubSpi* spi, const std::string& topic = "topic") {
  auto sub = MBApiFactory::Create<ISubApi>(name, spi);
  CHECK(sub->SubMsg(topic));
  return Connect(sub);
}

inline ApiPtr<IPubApi> ConnectPublisher() { return Connect(MBApiFactory::Create<IPubApi>("pub")); }
