// Scenarios for exit, signals and fork. Those that publish have a subscriber in another process.
#pragma once

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "check.h"

// Prints the number of messages that came before each "last".
SCENARIO(CountMessages) {
  int count = 0;
  SubSpi spi([&](const STRING& msg) {
    if (msg != "last") return void(count++);
    PrintLine(std::to_string(std::exchange(count, 0)).c_str());
  });
  auto sub = Subscribe("counter", &spi);
  PrintLine("listening");
  std::getchar();
  sub->Release();
}

static void PublishMessages(IPubApi* pub, int count) {
  const std::string topic = "topic", msg = "message";
  while (count-- > 0) CHECK(pub->PubMsg(topic, msg));
}

SCENARIO(ReturnFromMain) {
  auto pub = ConnectPublisher();
  PublishMessages(pub, 100000);
  CHECK(pub->PubMsg("topic", "last"));
}

// Its handle is made before main, and used after it.
static struct StaticPublisher {
  ~StaticPublisher() {
    if (!pub->IsConnected()) return;
    PublishMessages(pub, 50000);
    CHECK(pub->PubMsg("topic", "last"));
  }
  std::shared_ptr<IPubApi> shared = MBApiFactory::Create<IPubApi>("static");
  IPubApi* pub = shared.get();
} static_publisher;

SCENARIO(PublishInStaticDestructor) { PublishMessages(Connect(static_publisher.pub), 50000); }

SCENARIO(ExitInCallback) {
  static auto pub = ConnectPublisher();
  static SubSpi spi([](const STRING&) {
    PublishMessages(pub, 100000);
    CHECK(pub->PubMsg("topic", "last"));
    std::exit(0);
  });
  auto sub = Subscribe("sub", &spi, "trigger");
  CHECK(pub->PubMsg("trigger", ""));
  sub->Join();
  CHECK(!"Join returned during exit");
}

SCENARIO(ExitInSignalHandler) {
  static auto pub = ConnectPublisher();
  PublishMessages(pub, 100000);
  CHECK(pub->PubMsg("topic", "last"));
  signal(SIGALRM, [](int) { std::exit(0); });
  ualarm(30000, 0);
  const std::string topic = "other", msg = "message";
  for (auto deadline = std::chrono::steady_clock::now() + 50s; std::chrono::steady_clock::now() < deadline;) pub->PubMsg(topic, msg);
  CHECK(!"the handler did not run");
}

SCENARIO(CallbacksEndBeforeStaticDestructors) {
  static std::atomic<int> count{0};
  static SubSpi spi([](const STRING&) {
    static const struct Late {  // constructed after Connect
      ~Late() {
        const int before = count;
        CHECK(MBApiFactory::Get<IPubApi>("pub")->PubMsg("own", "message"));
        std::this_thread::sleep_for(50ms);
        CHECK(count == before);
      }
    } late;
    count++;
  });
  Subscribe("sub", &spi, "own");
  CHECK(ConnectPublisher()->PubMsg("own", "message"));
  WAIT_UNTIL(count == 1);
}

SCENARIO(ExitInAnotherThread) {
  CallbacksEndBeforeStaticDestructors();
  std::thread([] { std::exit(0); }).join();
}

SCENARIO(ExitWithBlockedCallback) {
  static std::atomic<bool> entered{false};
  static struct : ISubSpi {
    void OnRecvSubMsg(const std::string&, const STRING&) override {
      entered = true;
      std::this_thread::sleep_for(1h);
    }
  } spi;
  Subscribe("sub", &spi, "own");
  CHECK(ConnectPublisher()->PubMsg("own", "message"));
  WAIT_UNTIL(entered);
}

// The handler has no SA_ONSTACK and a frame larger than a goroutine's stack.
SCENARIO(HandlerInterruptsCalls) {
  static volatile sig_atomic_t signal_count = 0;
  static const pthread_t main_thread = pthread_self();
  auto pub = ConnectPublisher();
  signal(SIGALRM, [](int) {
    volatile char frame[256 << 10];
    for (size_t i = 0; i < sizeof frame; i += 512) frame[i] = 1;
    CHECK(pthread_equal(pthread_self(), main_thread));
    signal_count = signal_count + 1;
  });
  ualarm(500, 500);
  for (auto deadline = std::chrono::steady_clock::now() + 50s; signal_count < 300;) {
    CHECK(pub->PubMsg("other", "message") && pub->IsConnected() && std::chrono::steady_clock::now() < deadline);
  }
  ualarm(0, 0);
}

SCENARIO(HandlerStopsBlockedCalls) {
  static IMsgBusApiBase* api = Subscribe("sub", nullptr);
  signal(SIGALRM, [](int) { api->Stop(); });
  ualarm(20000, 0);
  api->Join();

  IServiceClientApi* client = Connect(MBApiFactory::Create<IServiceClientApi>("client"), "absent");
  api = client;
  ualarm(20000, 0);
  STRING rsp;
  CHECK(!client->ReqMsgSync("request", rsp, 50000) && client->LastErrorCode() == MBStatusCode::NotConnected);
}

// If a thread of the library left SIGTERM unblocked, the signal would end the process.
SCENARIO(SigwaitGetsTheSignal) {
  sigset_t signals;
  pthread_sigmask(SIG_SETMASK, nullptr, &signals);
  CHECK(!sigismember(&signals, SIGTERM));
  CountingSpi spi;
  auto sub = Subscribe("sub", &spi, "own");
  CHECK(ConnectPublisher()->PubMsg("own", "message"));
  WAIT_UNTIL(spi.count == 1);

  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(20ms);
  int received;
  CHECK(sigwait(&signals, &received) == 0 && received == SIGTERM);
}

// The test sends a signal that has its default action.
SCENARIO(JoinForever) {
  auto sub = Subscribe("sub", nullptr);
  PrintLine("joining");
  sub->Join();
}

// LeakSanitizer cannot scan the threads that a child has lost, so there it would report their memory.
static bool is_forked_child = false;
extern "C" int __lsan_is_turned_off() { return is_forked_child; }

SCENARIO(ForkIsAnError) {
  auto pub = ConnectPublisher();
  PublishMessages(pub, 50000);  // so that its batch is open
  if (const pid_t child = fork(); child == 0) {
    is_forked_child = true;
    {
      CountingSpi spi;
      CHECK(!pub->PubMsg("topic", "from the child") && Contains(pub->LastError(), "fork"));
      auto sub = MBApiFactory::Create<ISubApi>("sub", &spi);
      CHECK(!sub->Connect("label") && sub->LastErrorCode() == MBStatusCode::NotConnected);
      sub->Join();
      pub->Stop();
      MBApiFactory::Clear();
    }
    std::exit(0);
  } else {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  CHECK(std::system("true") == 0);
  PublishMessages(pub, 50000);
  CHECK(pub->PubMsg("topic", "last"));
}
