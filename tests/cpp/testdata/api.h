// Scenarios for the methods of the factory and the four APIs.
#pragma once

#include <mutex>
#include <set>

#include "check.h"

SCENARIO(FactoryFindsAndReleases) {
  CHECK(MBApiFactory::InitRuntime("app") && MBApiFactory::GetZMQContext());
  std::shared_ptr<IPubApi> shared = MBApiFactory::Create<IPubApi>("a");
  IPubApi* raw = MBApiFactory::CreatePubApi("a");
  IMsgBusApiBase* base = MBApiFactory::Get<IPubApi>("a");
  std::shared_ptr<IMsgBusApiBase> shared_base = MBApiFactory::Get("a");
  CHECK(raw == shared.get() && base == raw && shared_base == shared);
  CHECK(MBApiFactory::Get("a") == raw && MBApiFactory::Get("a") != nullptr && MBApiFactory::Get("a") == shared);
  CHECK(raw->ServerName() == "a" && raw->Type() == MBApiType::Pub);
  CHECK(!MBApiFactory::Create<ISubApi>("a") && MBApiFactory::Get<ISubApi>("a") == nullptr && !MBApiFactory::Get("b"));

  CHECK(MBApiFactory::CreateSubApi("b")->Type() == MBApiType::Sub);
  CHECK(MBApiFactory::CreateServiceServerApi("c")->Type() == MBApiType::ServiceServer);
  std::weak_ptr<IServiceClientApi> weak = MBApiFactory::CreateServiceClientApi("d");
  CHECK(weak.lock()->Type() == MBApiType::ServiceClient);
  MBApiFactory::Release("d");
  MBApiFactory::Release("unknown");
  CHECK(weak.expired() && !MBApiFactory::Get("d"));

  MBApiFactory::Clear(std::set<std::string>{"a", "b"});
  CHECK(MBApiFactory::Get("b") && !MBApiFactory::Get("c"));
  MBApiFactory::Clear({"a"});
  CHECK(MBApiFactory::Get("a") && !MBApiFactory::Get("b"));
  MBApiFactory::Clear();
  CHECK(!MBApiFactory::Get("a") && MBApiFactory::Create<IPubApi>("a") != shared);
}

SCENARIO(ReleasedHandlesStayValid) {
  IPubApi* raw = ConnectPublisher();
  std::shared_ptr<IPubApi> shared = MBApiFactory::Get<IPubApi>("pub");
  raw->Release();
  CHECK(!shared->PubMsg("topic", "x") && shared->LastErrorCode() == MBStatusCode::NotConnected);
  CHECK(shared->Connect("again") && shared->PubMsg("topic", "x"));
  shared.reset();
  raw->Join();
  raw->SubNotify([](const std::string&) {});
  raw->Release();
  CHECK(!raw->Connect("label") && !raw->PubMsg("topic", "x") && !raw->IsConnected());
  CHECK(Contains(raw->LastError(), "released") && raw->LastErrorCode() == MBStatusCode::NotConnected);
}

SCENARIO(SettingsAndErrors) {
  auto pub = MBApiFactory::Create<IPubApi>("pub");
  CHECK(pub->LastError().empty() && pub->LastErrorCode() == MBStatusCode::Ok);
  CHECK(!pub->SetDepth(101) && pub->LastErrorCode() == MBStatusCode::InvalidArgument);
  CHECK(!pub->SetHost("127.0.0.1", -1));
  pub->EnableLockFree();
  pub->SetLoopTimeout(1);
  pub->SetZMQContext(MBApiFactory::GetZMQContext());
  pub->SetDurability();
  CHECK(pub->SetDepth(2) && pub->Connect("label") && pub->IsConnected());
  CHECK(!pub->PubMsg("", "x") && Contains(pub->LastError(), "empty"));

  const std::string topic("t\0pic", 5), binary("\0\xff\0", 3);
  for (const STRING& msg : {STRING("old"), binary, STRING()}) CHECK(pub->PubMsg(topic, msg));
  CHECK(Contains(pub->GetMonitoringInfo(), "\"sent\":3"));
  std::vector<STRING> received;
  std::atomic<int> count{0};
  SubSpi spi([&](const STRING& msg) {
    received.push_back(msg);
    count++;
  });
  CountingSpi ignored;
  auto sub = MBApiFactory::Create<ISubApi>("sub", &spi);
  MBApiFactory::Create<ISubApi>("sub", &ignored);
  sub->SetDurability();
  CHECK(sub->SubMsg(topic) && sub->Connect("label"));
  WAIT_UNTIL(count == 2);
  CHECK(received == std::vector<STRING>{binary, ""} && ignored.count == 0);
  CHECK(sub->UnSubMsg(topic) && !sub->UnSubMsg(topic));
  sub->Release();
}

SCENARIO(MessagesExpire) {
  std::atomic<int> count{0};
  std::atomic<bool> blocked{true};
  SubSpi spi([&](const STRING&) {
    count++;
    WAIT_UNTIL(!blocked);
  });
  auto sub = Subscribe("sub", &spi);
  auto pub = MBApiFactory::Create<IPubApi>("expiring");
  pub->SetMsgExpires(1);
  CHECK(ConnectPublisher()->PubMsg("topic", "blocks"));
  WAIT_UNTIL(count == 1);
  CHECK(Connect(pub)->PubMsg("topic", "expires"));
  std::this_thread::sleep_for(10ms);
  blocked = false;
  WAIT_UNTIL(Contains(sub->GetMonitoringInfo() + pub->GetMonitoringInfo(), "\"dropped\":1"));
  sub->Release();
  CHECK(count == 1);
}

SCENARIO(PublisherHearsOfSubscriptions) {
  struct : IPubSpi {
    void OnSubscribe(const std::string& topic) override { subscribed += topic == "topic"; }
    void OnUnsubscribe(const std::string& topic) override { unsubscribed += topic == "topic"; }
    std::atomic<int> subscribed{0}, unsubscribed{0};
  } spi;
  auto notified = std::make_shared<std::atomic<int>>(0);
  auto pub = MBApiFactory::Create<IPubApi>("pub", &spi);
  pub->SubNotify([notified](const std::string&) { *notified += 1; });
  pub->UnSubNotify([notified](const std::string&) { *notified += 10; });
  Connect(pub);
  auto sub = Subscribe("sub", nullptr);
  WAIT_UNTIL(spi.subscribed == 1 && *notified == 1);
  sub->Stop();
  WAIT_UNTIL(spi.unsubscribed == 1 && *notified == 11);
  pub->SubNotify(nullptr);
  CHECK(notified.use_count() == 2);
  pub->Release();
  CHECK(notified.use_count() == 1);
}

SCENARIO(ContextOutlivesOnRequest) {
  struct : IServiceServerSpi {
    void OnRequest(const std::string&, const RequestContext& ctx) override {
      kept = ctx;
      has_request = true;
    }
    RequestContext kept;
    std::atomic<bool> has_request{false};
  } spi;
  auto server = Connect(MBApiFactory::Create<IServiceServerApi>("server", &spi), "service");
  auto client = Connect(MBApiFactory::Create<IServiceClientApi>("client"), "service");
  client->EnableAsync(true);
  std::thread replier([&] {
    WAIT_UNTIL(spi.has_request);
    CHECK(!server->RepMsg("no context", RequestContext()));
    CHECK(server->RepMsg("reply", spi.kept) && !server->RepMsg("again", spi.kept));
  });
  STRING buffer = "request";
  CHECK(client->ReqMsgSync(buffer, buffer, 50000) && buffer == "reply");
  replier.join();

  server->RegisterSpi(nullptr);
  CHECK(!client->ReqMsgSync("request", buffer, 50000) && buffer == "reply" && Contains(client->LastError(), "no SPI"));
}

SCENARIO(ReleaseCompletesPendingCalls) {
  struct : IServiceClientSpi {
    void OnRspMsg(const STRING& msg, uint64_t request_id, bool ok) override {
      std::this_thread::sleep_for(10ms);  // together, longer than Stop waits
      failures += !ok && msg.empty() && request_id == UINT64_MAX;
    }
    int failures = 0;
  } spi;
  auto client = Connect(MBApiFactory::Create<IServiceClientApi>("client", &spi), "absent");
  for (int i = 0; i < 10; i++) CHECK(client->ReqMsgAsync("request", UINT64_MAX));
  client->Release();
  CHECK(spi.failures == 10);
}

// Threads flood one publisher through its batch, while it is stopped and connected.
// The sizes are on both sides of each length at which a frame's header grows or batching ends.
SCENARIO(BurstOfMixedSizesArrivesIntact) {
  constexpr int kCount = 20000;
  std::vector<STRING> messages;
  for (size_t size : {0, 1, 64, 127, 128, 300, 64, 8192, 64, 64, 8193}) messages.emplace_back(size, 'a' + messages.size());
  const auto get_message = [&](int number) -> const STRING& { return messages[number % (number % 2000 < 100 ? messages.size() : 6)]; };
  std::atomic<int> counts[2] = {};
  SubSpi first([&](const STRING& msg) { CHECK(msg == get_message(counts[0]++ % kCount)); });
  SubSpi second([&](const STRING& msg) { CHECK(msg == get_message(counts[1]++)); });
  auto pub = ConnectPublisher();
  const std::string topic = "topic";
  size_t byte_count = 0;
  for (SubSpi* spi : {&first, &second}) {
    Subscribe(spi == &first ? "first" : "second", spi);
    for (int number = 0; number < kCount; byte_count += get_message(number++).size()) CHECK(pub->PubMsg(topic, get_message(number)));
    CHECK(Contains(pub->GetMonitoringInfo(), ("\"bytes_sent\":" + std::to_string(byte_count) + ",").c_str()));
  }
  WAIT_UNTIL(counts[0] == 2 * kCount && counts[1] == kCount);
  CHECK(Contains(pub->GetMonitoringInfo(), "\"sent\":40000,"));
  MBApiFactory::Clear();
}

SCENARIO(FloodKeepsOrderAcrossStop) {
  constexpr int kThreads = 3;
  struct Numbered {
    int thread, seq;
  };
  std::atomic<int> sent[kThreads] = {}, received[kThreads] = {};
  SubSpi spi([&](const STRING& msg) {
    Numbered numbered;
    memcpy(&numbered, msg.data(), sizeof numbered);
    CHECK(numbered.seq == received[numbered.thread]++);
  });
  auto sub = Subscribe("sub", &spi, "topic/");
  auto pub = ConnectPublisher();
  std::vector<std::thread> threads;
  for (int thread = 0; thread < kThreads; thread++) {
    threads.emplace_back([&, thread] {
      const std::string topics[] = {"topic/a", "topic/b"};
      STRING small(8, 0), large(10000, 0);  // the second is never batched
      for (Numbered next{thread, 0}; next.seq < 100000;) {
        STRING& msg = next.seq % 5000 == 0 ? large : small;
        memcpy(msg.data(), &next, sizeof next);
        if (pub->PubMsg(topics[next.seq % 2], msg)) sent[thread] = ++next.seq;
      }
      CHECK(!pub->PubMsg("", small));
    });
  }
  WAIT_UNTIL(sent[0] > 30000);
  pub->Stop();
  Connect(pub);
  for (auto& thread : threads) thread.join();
  for (int thread = 0; thread < kThreads; thread++) WAIT_UNTIL(received[thread] == sent[thread]);
  sub->Release();
}

// The batch must not let a keep-all flood pass a blocked subscriber, or lose what it has accepted.
SCENARIO(KeepAllFloodWaitsForBlockedSubscriber) {
  std::atomic<bool> is_blocked{true};
  std::atomic<int> received{0};
  SubSpi spi([&](const STRING& msg) {
    WAIT_UNTIL(!is_blocked);
    CHECK(std::stoi(msg) == received++);
  });
  auto sub = MBApiFactory::Create<ISubApi>("sub", &spi);
  auto pub = MBApiFactory::Create<IPubApi>("pub");
  sub->SetKeepAll();
  pub->SetKeepAll();
  CHECK(Connect(sub)->SubMsg("topic") && pub->Connect("label"));
  int sent = 0;
  for (STRING msg(4000, 0); std::sprintf(msg.data(), "%d", sent), pub->PubMsg("topic", msg);) CHECK(++sent < 100000);
  CHECK(pub->LastErrorCode() == MBStatusCode::Timeout);
  is_blocked = false;
  WAIT_UNTIL(received == sent);
  sub->Release();
}

SCENARIO(ConnectSeesSetenv) {
  auto pub = MBApiFactory::Create<IPubApi>("pub");
  setenv("DDSBUS_NETWORK", "misspelled", 1);
  CHECK(!pub->Connect("label") && Contains(pub->LastError(), "misspelled"));
  unsetenv("DDSBUS_NETWORK");
  Connect(pub);
}
