// A benchmark worker on the C binding of iceoryx 2, with the protocol of ../worker.go. It publishes at a
// steady rate. Each message is copied into a chunk, and read there.

extern "C" {
#include <iceoryx_binding_c/api.h>
}

#include <cstring>
#include <string>
#include <thread>

#include "cpp/protocol.h"

static uint32_t size;
static int variantCount;

static void runPublisher(int64_t hz) {
  std::vector messages(variantCount + 1, std::vector<unsigned char>(size, 7));
  for (int n = 0; n <= variantCount; n++) messages[n].front() = messages[n].back() = n;
  iox_pub_options_t options;
  iox_pub_options_init(&options);
  options.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
  iox_pub_storage_t storage;
  iox_pub_t publisher = iox_pub_init(&storage, "bench", "bench", "data", &options);
  while (!iox_pub_has_subscribers(publisher)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  auto send = [&](int n) {
    void *chunk;
    require(iox_pub_loan_chunk(publisher, &chunk, size) == AllocationResult_SUCCESS, "cannot loan a chunk");
    std::memcpy(chunk, messages[n].data(), size);
    iox_pub_publish_chunk(publisher, chunk);
  };

  Tally().emit();
  for (int64_t duration; std::cin >> duration;) {
    Tally t;
    t.start = now();
    do {
      std::this_thread::sleep_for(std::chrono::nanoseconds(t.start + t.count * 1'000'000'000 / hz - now()));
      t.times.push_back(now());
      send(t.count++ % variantCount);
    } while (now() < t.start + duration);
    send(variantCount);
    t.end = now();
    t.emit();
  }
  iox_pub_deinit(publisher);
}

static void runSubscriber() {
  iox_sub_options_t options;
  iox_sub_options_init(&options);
  options.queueCapacity = 4; // so that the chunks of ../iceoryx.go are enough
  options.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
  iox_sub_storage_t storage;
  iox_sub_t subscriber = iox_sub_init(&storage, "bench", "bench", "data", &options);
  iox_ws_storage_t waitSetStorage;
  iox_ws_t waitSet = iox_ws_init(&waitSetStorage);
  iox_ws_attach_subscriber_state(waitSet, subscriber, SubscriberState_HAS_DATA, 0, nullptr);

  Tally().emit();
  std::thread input([&] {
    for (int64_t duration; std::cin >> duration;) {}
    iox_ws_mark_for_destruction(waitSet);
  });
  Tally t;
  iox_notification_info_t notification;
  for (uint64_t missedCount; iox_ws_wait(waitSet, &notification, 1, &missedCount) > 0;) {
    for (const void *chunk; iox_sub_take_chunk(subscriber, &chunk) == ChunkReceiveResult_SUCCESS;) {
      auto message = static_cast<const unsigned char *>(chunk);
      require(message[0] == message[size - 1], "a message arrived damaged");
      if (message[0] == variantCount) {
        t.end = now();
        t.emit();
        t = {};
      } else {
        t.times.push_back(now());
        t.gaps += message[0] != t.count++ % variantCount;
      }
      iox_sub_release_chunk(subscriber, chunk);
    }
  }
  input.join();
  iox_ws_deinit(waitSet);
  iox_sub_deinit(subscriber);
}

int main(int argc, char **argv) {
  require(argc == 5, "usage: worker ROLE SIZE VARIANTS HZ");
  const std::string role = argv[1];
  size = std::stoul(argv[2]);
  variantCount = std::stoi(argv[3]);
  iox_set_loglevel(Iceoryx_LogLevel_Error);
  iox_runtime_init(("ddsbus-bench-" + role).c_str());
  if (role == "publisher")
    runPublisher(std::stoi(argv[4]));
  else
    runSubscriber();
}
