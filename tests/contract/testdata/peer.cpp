// The peer of peer_test.go, on the legacy API in C++. It takes the same orders and prints the same reports.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>

#include <unistd.h>

#include "datacenter/api_factory.h"
#include "note.h"

extern "C" size_t __sanitizer_get_current_allocated_bytes();

using namespace datacenter;
using Clock = std::chrono::steady_clock;

static int64_t GetNanosecondsSince(Clock::time_point start) { return std::chrono::nanoseconds(Clock::now() - start).count(); }

// An order is a line of JSON. No key repeats in it, and no string has an escape.
struct Order {
  std::string GetText(const std::string& key) const {
    const size_t found = json.find('"' + key + "\":");
    if (found == std::string::npos) return "";
    size_t start = found + key.size() + 3;
    start += json[start] == '"';
    return json.substr(start, json.find_first_of("\",}", start) - start);
  }
  int64_t GetNumber(const std::string& key) const { return std::atoll(GetText(key).c_str()); }
  bool IsSet(const std::string& key) const { return GetText(key) == "true"; }

  std::string json;
};

class Actor : ISubSpi, IServiceServerSpi, IServiceClientSpi {
 public:
  Actor(const std::string& name, const Order& config)
      : topic_(config.GetText("Topic").empty() ? "notes" : config.GetText("Topic")),
        spread_(config.GetNumber("Spread")),
        held_(config.IsSet("Held")) {
    const std::string role = config.GetText("Role");
    if (role == "publisher") {
      api = pub_ = Configure(MBApiFactory::Create<IPubApi>(name), config);
      pub_->SubNotify([this](const std::string& topic) { CountSubscribers(topic, 1); });
      pub_->UnSubNotify([this](const std::string& topic) { CountSubscribers(topic, -1); });
    } else if (role == "subscriber") {
      auto sub = Configure(MBApiFactory::Create<ISubApi>(name, this), config);
      sub->SubMsg(spread_ ? topic_ + "/" : topic_);
      api = sub;
    } else if (role == "server") {
      api = server_ = MBApiFactory::Create<IServiceServerApi>(name, this);
    } else {
      api = client_ = MBApiFactory::Create<IServiceClientApi>(name, this);
    }
    api->SetHighWaterMark(config.GetNumber("HighWaterMark"));
  }

  bool Obey(const Order& order) {
    const std::string operation = order.GetText("Do");
    if (operation == "open") return api->Connect(topic_);
    if (operation == "publish") return PublishMany(order);
    if (operation == "call" || operation == "async") return CallMany(order, operation == "async");
    if (operation == "release") {
      release_.set_value();
    } else if (operation == "stop") {
      api->Stop();
    } else if (operation == "join") {
      api->Join();
    } else if (operation != "look" && operation != "weigh") {
      AddFault("the C++ peer has no order " + operation);
    }
    return true;
  }

  void PrintReport(bool ok, int64_t took) {
    std::ostringstream json;
    json << std::boolalpha << "{\"Took\":" << took << ",\"Connected\":" << api->IsConnected() << ",\"Stats\":" << api->GetMonitoringInfo();
    json << ",\"Heap\":" << __sanitizer_get_current_allocated_bytes();  // of C and C++
    if (!ok) json << ",\"Error\":" << QuoteLine(api->LastError()) << ",\"Code\":" << static_cast<int>(api->LastErrorCode());
    std::lock_guard lock(mutex_);
    json << ",\"Handled\":" << handled_ << ",\"First\":" << first_ << ",\"Last\":" << last_ << ",\"Missing\":" << missing_
         << ",\"Subscribers\":" << subscribers_;
    if (!fault_.empty()) json << ",\"Faults\":[" << QuoteLine(fault_) << "]";
    json << ",\"Outcomes\":{";
    for (auto [code, count] : outcomes_) json << (code == outcomes_.begin()->first ? "\"" : ",\"") << code << "\":" << count;
    std::cout << json.str() << "}}" << std::endl;
  }

  std::shared_ptr<IMsgBusApiBase> api;

 private:
  // Records a fault if two callbacks overlap.
  struct CallbackScope {
    explicit CallbackScope(Actor* actor) : actor(actor) {
      if (actor->running_++ > 0) actor->AddFault("callbacks overlap");
    }
    ~CallbackScope() { actor->running_--; }
    Actor* actor;
  };

  static std::string QuoteLine(const std::string& text) {
    std::ostringstream quoted;
    quoted << std::quoted(text.substr(0, text.find('\n')));
    return quoted.str();
  }

  template <typename Api> static Api Configure(Api topic_api, const Order& config) {
    if (config.IsSet("Durable")) topic_api->SetDurability();
    if (config.GetNumber("Depth") > 0) topic_api->SetDepth(config.GetNumber("Depth"));
    if (config.IsSet("KeepAll")) topic_api->SetKeepAll();
    return topic_api;
  }

  std::string GetTopicOf(uint32_t seq) const { return spread_ ? topic_ + "/" + static_cast<char>('a' + seq % spread_) : topic_; }

  bool PublishMany(const Order& order) {
    const int64_t verb = order.GetNumber("Verb"), size = order.GetNumber("Size");
    for (int64_t count = order.GetNumber("Count"); count > 0; count--) {
      if (!pub_->PubMsg(GetTopicOf(seq_ + 1), PackNote({id_, seq_ + 1, verb}, size))) return false;
      seq_++;
    }
    return true;
  }

  bool CallMany(const Order& order, bool is_async) {
    const int64_t verb = order.GetNumber("Verb"), size = order.GetNumber("Size"), timeout = order.GetNumber("Timeout");
    for (int64_t count = order.GetNumber("Count"); count > 0; count--) {
      STRING request = PackNote({id_, ++seq_, verb}, size), reply;
      if (is_async) {
        std::lock_guard lock(mutex_);
        pending_.insert(seq_);
      }
      if (is_async ? !client_->ReqMsgAsync(request, seq_) : !client_->ReqMsgSync(request, reply, timeout ? timeout / 1000000 : 60000)) {
        return false;
      }
      if (!is_async) CheckReply(seq_, reply);
    }
    return true;
  }

  void AddFault(const std::string& fault) {
    std::lock_guard lock(mutex_);
    if (fault_.empty()) fault_ = fault;
  }

  void CheckReply(int64_t seq, const STRING& payload) {
    const Note reply = UnpackNote(payload);
    if (reply.from != id_ || reply.seq != seq || !reply.is_whole) AddFault("call " + std::to_string(seq) + " got another's reply");
  }

  void CountSubscribers(const std::string& topic, int change) {
    std::lock_guard lock(mutex_);
    if (topic.rfind(topic_, 0) == 0) subscribers_ += change;
  }

  void HandleNote(const Note& note) {
    CallbackScope scope(this);
    {
      std::lock_guard lock(mutex_);
      const int64_t previous = std::exchange(last_of_[note.from], note.seq);
      if (!note.is_whole || note.seq <= previous) AddFault("note " + std::to_string(note.seq) + " is damaged, repeated or late");
      if (handled_++ == 0) first_ = note.seq;
      last_ = note.seq;
      missing_ += note.seq - previous - 1;
    }
    if (note.verb == kHold || held_) {
      released_.wait();
    } else if (note.verb == kExplode) {
      throw std::runtime_error("told to explode");
    } else if (note.verb == kQuit) {
      api->Stop();
    } else if (note.verb == kForward) {
      Actor helper("helper" + std::to_string(++actor_count_), {R"({"Role":"client","Topic":"next"})"});
      if (!helper.api->Connect("next") || !helper.CallMany({R"({"Count":1})"}, false)) AddFault(helper.api->LastError());
      helper.api->Release();
    }
  }

  void OnRecvSubMsg(const std::string& topic, const STRING& msg) override {
    const Note note = UnpackNote(msg);
    if (topic != GetTopicOf(note.seq)) AddFault("note " + std::to_string(note.seq) + " came on " + topic);
    HandleNote(note);
  }

  void OnRequest(const STRING& msg, const RequestContext& ctx) override {
    const Note note = UnpackNote(msg);
    HandleNote(note);
    if (note.verb == kLater) {
      std::thread([server = server_, released = released_, msg, ctx] {
        released.wait();
        server->RepMsg(msg, ctx);
      }).detach();
    } else if (note.verb != kIgnore) {
      server_->RepMsg(msg, ctx);
    }
  }

  void OnRspMsg(const STRING& msg, uint64_t request_id, bool ok) override {
    CallbackScope scope(this);
    if (ok) CheckReply(request_id, msg);
    const int code = ok ? 0 : static_cast<int>(api->LastErrorCode());
    std::lock_guard lock(mutex_);
    if (!pending_.erase(request_id)) AddFault("call " + std::to_string(request_id) + " ended twice");
    handled_++;
    outcomes_[code]++;
  }

  static inline std::atomic<int64_t> actor_count_{0};
  const int64_t id_ = int64_t{getpid()} << 32 | ++actor_count_ << 8;
  const std::string topic_;
  const int64_t spread_;
  const bool held_;
  std::shared_ptr<IPubApi> pub_;
  std::shared_ptr<IServiceServerApi> server_;
  std::shared_ptr<IServiceClientApi> client_;
  int64_t seq_ = 0;
  std::promise<void> release_;
  std::shared_future<void> released_ = release_.get_future();
  std::atomic<int> running_{0};

  std::recursive_mutex mutex_;  // guards the rest
  int64_t handled_ = 0, first_ = 0, last_ = 0, missing_ = 0, subscribers_ = 0;
  std::map<int, int> outcomes_;
  std::map<int64_t, int64_t> last_of_;
  std::set<int64_t> pending_;
  std::string fault_;
};

static std::map<std::string, std::unique_ptr<Actor>> actors;

int main() {
  for (Order order; std::getline(std::cin, order.json);) {
    const Clock::time_point start = Clock::now();
    auto& actor = actors[order.GetText("Endpoint")];
    if (!actor) actor = std::make_unique<Actor>(order.GetText("Endpoint"), order);
    const bool ok = actor->Obey(order);
    actor->PrintReport(ok, GetNanosecondsSince(start));
  }
}
