// A benchmark worker in C++, on the legacy API or on libzmq, with the protocol of ../worker.go.
// libzmq is set up as in ../stack_zmq.go.

#include <zmq.h>

#include <atomic>
#include <future>
#include <thread>

#include "cpp/protocol.h"
#include "datacenter/api_factory.h"

using namespace datacenter;

static const std::string topic = "data";
static std::string transport;  // "ddsbus", "ddsbus-keep-all", or an address of libzmq
static size_t size;
static int variants;

static std::vector<std::string> makeMessages(const std::string &prefix) {
  std::vector<std::string> messages;
  for (int n = 0; n <= variants; n++) messages.push_back(prefix + std::string(size, static_cast<char>(n)));
  return messages;
}

static int getNumber(std::string_view payload) {
  require(payload.size() == size && payload.front() == payload.back(), "a message arrived damaged");
  return static_cast<unsigned char>(payload.front());
}

// Reports that the worker is ready, runs each requested round, and exits. A round repeats its step.
template <typename Step, typename End> [[noreturn]] static void runRounds(Step step, End end) {
  Tally().emit();
  for (int64_t duration; std::cin >> duration;) {
    std::atomic<bool> over{false};  // much cheaper than a look at the clock
    std::thread timer([&] {
      std::this_thread::sleep_for(std::chrono::nanoseconds(duration));
      over = true;
    });
    Tally t;
    t.start = now();
    for (int n = 0; t.count == 0 || !over; t.count++, n = n + 1 == variants ? 0 : n + 1) step(t, n);
    end();
    t.end = now();
    timer.join();
    t.emit();
  }
  std::_Exit(0);
}

[[noreturn]] static void standBy() {
  runRounds([](Tally &, int) {}, [] {});
}

template <typename Send> [[noreturn]] static void playPublisher(Send send) {
  runRounds([&](Tally &, int n) { send(n); }, [&] { send(variants); });
}

template <typename Call> [[noreturn]] static void playClient(Call call) {
  runRounds(
      [&](Tally &t, int n) {
        const int64_t sentAt = now();
        require(call(n) == n, "a call got the wrong answer");
        t.times.push_back(now() - sentAt);
      },
      [] {});
}

// Checks the order of a flood, and reports on each round.
struct Counter : ISubSpi {
  void OnRecvSubMsg(const std::string &, const STRING &msg) override { countMessage(msg); }

  void countMessage(std::string_view payload) {
    const int n = getNumber(payload);
    if (n == variants) {
      tally.end = now();
      std::exchange(tally, {}).emit();
      expected = 0;
      return;
    }
    tally.count++;
    tally.gaps += n != expected;
    expected = n + 1 == variants ? 0 : n + 1;
  }

  Tally tally;
  int expected = 0;
};

template <typename Api> static void requireSuccess(const Api &api, bool ok) {
  if (!ok) require(false, api->LastError());
}

static void playOnLegacyApi(const std::string &role) {
  const auto messages = makeMessages("");
  const bool keepAll = transport == "ddsbus-keep-all";
  if (role == "publisher") {
    std::promise<void> subscribed;
    auto pub = MBApiFactory::Create<IPubApi>(role);
    pub->SubNotify([&](const std::string &) { subscribed.set_value(); });
    if (keepAll) pub->SetKeepAll();
    requireSuccess(pub, pub->Connect(topic));
    subscribed.get_future().wait();
    playPublisher([&](int n) { requireSuccess(pub, pub->PubMsg(topic, messages[n])); });
  } else if (role == "subscriber") {
    Counter counter;
    auto sub = MBApiFactory::Create<ISubApi>(role, &counter);
    if (keepAll) sub->SetKeepAll();
    requireSuccess(sub, sub->SubMsg(topic) && sub->Connect(topic));
    standBy();
  } else if (role == "server") {
    struct : IServiceServerSpi {
      void OnRequest(const STRING &msg, const RequestContext &ctx) override { requireSuccess(api, api->RepMsg(msg, ctx)); }
      IServiceServerApi *api;
    } echo;
    echo.api = MBApiFactory::Create<IServiceServerApi>(role, &echo);
    requireSuccess(echo.api, echo.api->Connect("echo"));
    standBy();
  } else if (role == "client") {
    auto client = MBApiFactory::Create<IServiceClientApi>(role);
    requireSuccess(client, client->Connect("echo"));
    STRING reply;
    playClient([&](int n) {
      requireSuccess(client, client->ReqMsgSync(messages[n], reply, 5000));
      return getNumber(reply);
    });
  }
}

class Socket {
 public:
  Socket(int type, int (*attach)(void *, const char *)) : socket(zmq_socket(zmq_ctx_new(), type)) {
    zmq_msg_init(&frame);
    const int mark = std::min<size_t>((64 << 20) / size, 100'000), enabled = 1;
    setOption(ZMQ_SNDHWM, &mark, sizeof mark);
    setOption(ZMQ_RCVHWM, &mark, sizeof mark);
    if (type == ZMQ_XPUB) setOption(ZMQ_XPUB_NODROP, &enabled, sizeof enabled);
    if (type == ZMQ_SUB) setOption(ZMQ_SUBSCRIBE, topic.data(), topic.size());
    checkResult(attach(socket, transport.c_str()));
  }
  void send(std::string_view bytes) { checkResult(zmq_send(socket, bytes.data(), bytes.size(), 0)); }
  // The result is valid until the next call.
  std::string_view receive() {
    checkResult(zmq_msg_recv(&frame, socket, 0));
    return {static_cast<char *>(zmq_msg_data(&frame)), zmq_msg_size(&frame)};
  }

 private:
  static void checkResult(int result) {
    if (result < 0) require(false, zmq_strerror(zmq_errno()));
  }
  void setOption(int option, const void *value, size_t valueSize) { checkResult(zmq_setsockopt(socket, option, value, valueSize)); }

  void *socket;
  zmq_msg_t frame;
};

static void playOnLibzmq(const std::string &role) {
  if (role == "publisher") {
    Socket socket(ZMQ_XPUB, zmq_bind);
    socket.receive();  // the subscription
    playPublisher([&, frames = makeMessages(topic)](int n) { socket.send(frames[n]); });
  } else if (role == "subscriber") {
    std::thread receiver([] {
      Counter counter;
      for (Socket socket(ZMQ_SUB, zmq_connect);;) counter.countMessage(socket.receive().substr(topic.size()));
    });
    standBy();
  } else if (role == "server") {
    std::thread receiver([] {
      for (Socket socket(ZMQ_REP, zmq_bind);;) socket.send(socket.receive());
    });
    standBy();
  } else if (role == "client") {
    Socket socket(ZMQ_REQ, zmq_connect);
    playClient([&, frames = makeMessages("")](int n) {
      socket.send(frames[n]);
      return getNumber(socket.receive());
    });
  }
}

int main(int argc, char **argv) {
  require(argc == 5, "usage: worker ROLE TRANSPORT SIZE VARIANTS");
  transport = argv[2];
  size = std::stoul(argv[3]);
  variants = std::stoi(argv[4]);
  transport.rfind("ddsbus", 0) == 0 ? playOnLegacyApi(argv[1]) : playOnLibzmq(argv[1]);
  require(false, "unknown role");
}
