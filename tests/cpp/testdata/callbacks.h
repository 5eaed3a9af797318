// Scenarios for the lifetime of SPIs, and for exceptions.
#pragma once

#include <stdexcept>

#include "check.h"

// Publishes on "topic" for as long as it exists.
class Traffic {
 public:
  ~Traffic() {
    stopped_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stopped_{false};
  std::thread thread_{[this, pub = ConnectPublisher()] {
    for (; !stopped_; std::this_thread::sleep_for(50us)) pub->PubMsg("topic", "message");
  }};
};

// Deletes an SPI right after end_callbacks, while its callback is slow. AddressSanitizer reports any later use.
static void CheckCallbacksEnd(void (*end_callbacks)(ISubApi*)) {
  Traffic traffic;
  for (int round = 0; round < 3; round++) {
    std::atomic<int> started{0}, finished{0};
    auto spi = std::make_unique<SubSpi>([&](const STRING&) {
      started++;
      std::this_thread::sleep_for(60ms);
      finished++;
    });
    auto sub = Subscribe("sub", spi.get());
    WAIT_UNTIL(started > 0);
    end_callbacks(sub.get());
    const int count = finished;
    CHECK(started == count);
    std::this_thread::sleep_for(5ms);
    CHECK(started == count);
    spi.reset();
    sub->Release();
  }
}

SCENARIO(ReleaseEndsCallbacks) {
  CheckCallbacksEnd([](ISubApi* sub) { sub->Release(); });
  CheckCallbacksEnd([](ISubApi*) { MBApiFactory::Release("sub"); });
  CheckCallbacksEnd([](ISubApi*) { MBApiFactory::Clear({"pub"}); });
}

SCENARIO(RegisterSpiEndsCallbacks) {
  CheckCallbacksEnd([](ISubApi* sub) { sub->RegisterSpi(nullptr); });
  static CountingSpi next;
  CheckCallbacksEnd([](ISubApi* sub) {
    const int count = next.count;
    sub->RegisterSpi(&next);
    WAIT_UNTIL(next.count > count);
  });
}

SCENARIO(DestroyedSpiUnregisters) {
  struct Padding {
    virtual ~Padding() = default;
  };
  struct OffsetSpi : Padding, CountingSpi {};
  Traffic traffic;
  auto sub = Subscribe("sub", nullptr);
  for (int round = 0; round < 50; round++) {
    auto spi = std::make_unique<OffsetSpi>();
    sub->RegisterSpi(spi.get());
    WAIT_UNTIL(spi->count > 0);
  }
}

SCENARIO(CallbackReleasesItsOwnApi) {
  std::atomic<int> count{0};
  std::atomic<bool> connected{false};
  SubSpi spi([&](const STRING&) {
    WAIT_UNTIL(connected);
    ISubApi* sub = MBApiFactory::Get<ISubApi>("sub");
    sub->Release();
    sub->Join();
    count++;
  });
  Subscribe("sub", &spi);
  connected = true;
  Traffic traffic;
  WAIT_UNTIL(count > 0);
  std::this_thread::sleep_for(20ms);
  CHECK(count == 1 && !MBApiFactory::Get("sub"));
}

SCENARIO(CallbackReplacesItself) {
  auto pub = ConnectPublisher();
  auto result = std::make_shared<std::atomic<bool>>(false);
  pub->SubNotify([pub, result](const std::string&) {
    pub->SubNotify(nullptr);
    std::this_thread::sleep_for(5ms);
    *result = true;  // a capture, which must outlive the replacement
  });
  Subscribe("sub", nullptr);
  WAIT_UNTIL(*result && result.use_count() == 1);
}

SCENARIO(CallbacksReleaseEachOther) {
  std::atomic<int> entered{0}, returned{0};
  auto release = [&](const char* name) {
    return [&, name](const STRING&) {
      entered++;
      WAIT_UNTIL(entered == 2);
      MBApiFactory::Release(name);
      returned++;
    };
  };
  SubSpi first(release("second")), second(release("first"));
  Subscribe("first", &first);
  Subscribe("second", &second);
  CHECK(ConnectPublisher()->PubMsg("topic", "message"));
  WAIT_UNTIL(returned == 2);
}

SCENARIO(ThreadsShareTheFactory) {
  static CountingSpi spi;
  Traffic traffic;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; i++) {
    threads.emplace_back([] {
      for (int round = 0; round < 30; round++) {
        ISubApi* sub = MBApiFactory::Create<ISubApi>("shared", &spi);
        sub->SubMsg("topic");
        sub->Connect("label");
        sub->RegisterSpi(&spi);
        sub->GetMonitoringInfo();
        round % 2 ? sub->Release() : MBApiFactory::Clear({"pub"});
      }
    });
  }
  for (auto& thread : threads) thread.join();
  CHECK(!MBApiFactory::Get("shared"));
}

SCENARIO(ExceptionsAreContained) {
  SubSpi spi([](const STRING& msg) {
    if (msg == "int") throw 7;
    throw std::runtime_error(msg);
  });
  auto sub = Subscribe("sub", &spi);
  auto pub = ConnectPublisher();
  pub->SubNotify([](const std::string&) { throw std::logic_error("from SubNotify"); });
  for (const char* msg : {"from OnRecvSubMsg", "int", "third"}) CHECK(pub->PubMsg("topic", msg));
  WAIT_UNTIL(Contains(sub->GetMonitoringInfo(), "\"panics\":3") && Contains(pub->GetMonitoringInfo(), "\"panics\":1"));
  MBApiFactory::Clear();
}

// Publishes the numbers from 0 in a burst, so that a subscriber receives most of them in batches.
constexpr int kBurstLength = 20000;
static void PublishBurst(IPubApi* pub) {
  std::vector<STRING> messages;
  for (int number = 0; number < kBurstLength; number++) messages.push_back(std::to_string(100000 + number));
  const std::string topic = "topic";
  for (const STRING& msg : messages) CHECK(pub->PubMsg(topic, msg));
}

static int ParseNumber(const STRING& msg) { return std::stoi(msg) - 100000; }

static bool HasCount(ISubApi* sub, const std::string& name, int expected) {
  return Contains(sub->GetMonitoringInfo(), ('"' + name + "\":" + std::to_string(expected) + ",").c_str());
}

// Has the callback of one message within a burst call end_callbacks, and checks that it is the last.
static void CheckBatchEnds(void (*end_callbacks)(ISubApi*), const std::function<void(int started_count)>& check_rest) {
  constexpr int kExpectedCount = kBurstLength / 2 + 7;
  std::atomic<int> count{0};
  ISubApi* sub;
  SubSpi spi([&](const STRING& msg) {
    CHECK(ParseNumber(msg) == count);
    if (count + 1 == kExpectedCount) end_callbacks(sub);
    count++;
  });
  sub = Subscribe("sub", &spi);
  PublishBurst(ConnectPublisher());
  WAIT_UNTIL(count >= kExpectedCount);
  check_rest(kExpectedCount);
  MBApiFactory::Clear();
  CHECK(count == kExpectedCount);
}

SCENARIO(CallbackEndsItsBatch) {
  const auto check_received = [](int expected) { CHECK(HasCount(MBApiFactory::Get<ISubApi>("sub"), "received", expected)); };
  CheckBatchEnds([](ISubApi* sub) { sub->Stop(); }, check_received);
  CheckBatchEnds([](ISubApi* sub) { CHECK(sub->UnSubMsg("topic")); }, check_received);
  CheckBatchEnds([](ISubApi* sub) { sub->Release(); }, [](int) {});
  CheckBatchEnds([](ISubApi* sub) { sub->RegisterSpi(nullptr); }, [&](int started_count) {
    WAIT_UNTIL(HasCount(MBApiFactory::Get<ISubApi>("sub"), "dropped", kBurstLength - started_count));
    check_received(started_count);
  });
  static CountingSpi next;
  CheckBatchEnds([](ISubApi* sub) { sub->RegisterSpi(&next); }, [&](int started_count) {
    WAIT_UNTIL(next.count == kBurstLength - started_count);
    check_received(kBurstLength);
  });
}

SCENARIO(BatchCountsEachMessageOnce) {
  std::atomic<int> count{0};
  ISubApi* sub;
  SubSpi spi([&](const STRING& msg) {
    CHECK(ParseNumber(msg) == count++);
    if (count % 1000 == 0) CHECK(HasCount(sub, "received", count) && HasCount(sub, "bytes_received", 6 * count));
    if (count % 5000 == 2500) throw std::runtime_error("within a batch");
  });
  sub = Subscribe("sub", &spi);
  PublishBurst(ConnectPublisher());
  WAIT_UNTIL(count == kBurstLength);
  CHECK(HasCount(sub, "received", kBurstLength) && HasCount(sub, "panics", kBurstLength / 5000));
  MBApiFactory::Clear();
}

// Waits for its input to end, which gives the test time to see the log.
SCENARIO(MissingOverride) {
  struct : ISubSpi {
    void OnRecvSubMessage(const std::string&, const STRING&) {}
  } spi;
  Subscribe("sub", &spi);
  CHECK(ConnectPublisher()->PubMsg("topic", "message"));
  std::getchar();
}
