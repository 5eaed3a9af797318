// The four APIs, as requests to the C interface.
#ifndef DATACENTER_DETAIL_APIS_H
#define DATACENTER_DETAIL_APIS_H

#include <atomic>

#include "datacenter/ps_pub_api.h"
#include "datacenter/ps_sub_api.h"
#include "datacenter/service_client_api.h"
#include "datacenter/service_server_api.h"

namespace datacenter::detail {

template <typename Interface, MBApiType type> class Api : public Interface {
 public:
  static constexpr MBApiType kType = type;

  // The deleter. It keeps the object, a few words, if the program may hold a raw pointer to it.
  static void Destroy(Api* api) {
    api->Perform(Request(DATACENTER_DESTROY));
    if (!api->has_raw_pointer_) {
      delete api;
      return;
    }
    static std::atomic<const void*> last_kept{nullptr};  // a list, so that leak checkers reach them
    api->previous_kept_ = last_kept.exchange(api);
  }

  datacenter_api* GetHandle() const { return &handle_; }

  bool Connect(const std::string& address) override { return Perform(Request(DATACENTER_CONNECT).WithText(address)); }
  void Stop() override { Perform(Request(DATACENTER_STOP)); }
  void Release() override { Perform(Request(DATACENTER_RELEASE)); }
  void Join() override { Perform(Request(DATACENTER_JOIN)); }
  bool IsConnected() const override { return Perform(Request(DATACENTER_IS_CONNECTED)); }
  std::string ServerName() const override { return GetOutput(DATACENTER_SERVER_NAME); }
  MBApiType Type() const override { return type; }
  void SetNodeName(const std::string& name) override { Perform(Request(DATACENTER_SET_NODE_NAME).WithText(name)); }
  bool SetHost(const std::string& ip, int port) override { return Perform(Request(DATACENTER_SET_HOST).WithText(ip).WithNumber(port)); }
  void SetHighWaterMark(int messages) override { Perform(Request(DATACENTER_SET_HIGH_WATER_MARK).WithNumber(messages)); }
  void SetMsgExpires(int ms) override { Perform(Request(DATACENTER_SET_MSG_EXPIRES).WithNumber(ms)); }
  std::string GetMonitoringInfo() const override { return GetOutput(DATACENTER_GET_MONITORING_INFO); }
  std::string LastError() const override { return GetOutput(DATACENTER_LAST_ERROR); }
  MBStatusCode LastErrorCode() const override { return static_cast<MBStatusCode>(Request(DATACENTER_LAST_ERROR).Perform(&handle_)); }

 protected:
  bool Perform(const Request& request) const { return request.Perform(&handle_) != 0; }
  void ReplaceSpi(const datacenter_callback& callback) { Perform(Request(DATACENTER_REGISTER_SPI).WithCallback(callback)); }

 private:
  void KeepAddressValid() noexcept override { has_raw_pointer_ = true; }

  std::string GetOutput(datacenter_operation operation) const {
    std::string output;
    Perform(Request(operation).WithOutput(output));
    return output;
  }

  mutable datacenter_api handle_{};
  std::atomic<bool> has_raw_pointer_{false};
  const void* previous_kept_ = nullptr;
};

// Adds the settings that publishers and subscribers share.
template <typename Interface, MBApiType type> class TopicApi : public Api<Interface, type> {
 public:
  void SetDurability() override { this->Perform(Request(DATACENTER_SET_DURABILITY)); }
  bool SetDepth(int depth) override { return this->Perform(Request(DATACENTER_SET_DEPTH).WithNumber(depth)); }
  void SetKeepAll() override { this->Perform(Request(DATACENTER_SET_KEEP_ALL)); }
};

class PubApi final : public TopicApi<IPubApi, MBApiType::Pub> {
 public:
  using SpiType = IPubSpi;
  using Notify = std::function<void(const std::string&)>;

  static datacenter_callback MakeSpiCallback(IPubSpi* spi) {
    return MakeCallback(spi != nullptr, spi, [spi](const std::string& topic, const STRING&, const datacenter_event& event) {
      event.ok ? spi->OnSubscribe(topic) : spi->OnUnsubscribe(topic);
    });
  }

  bool PubMsg(const std::string& topic, const STRING& msg) override {
    return datacenter_publish(GetHandle(), topic.data(), topic.size(), msg.data(), msg.size()) != 0;
  }
  void SubNotify(Notify notify) override { ReplaceNotify(DATACENTER_SUB_NOTIFY, std::move(notify)); }
  void UnSubNotify(Notify notify) override { ReplaceNotify(DATACENTER_UNSUB_NOTIFY, std::move(notify)); }
  void RegisterSpi(IPubSpi* spi) override { ReplaceSpi(MakeSpiCallback(spi)); }

 private:
  void ReplaceNotify(datacenter_operation operation, Notify function) {
    const bool is_present = function != nullptr;
    auto handler = [notify = std::move(function)](const std::string& topic, const STRING&, const datacenter_event&) { notify(topic); };
    Perform(Request(operation).WithCallback(MakeCallback(is_present, nullptr, std::move(handler))));
  }
};

class SubApi final : public TopicApi<ISubApi, MBApiType::Sub> {
 public:
  using SpiType = ISubSpi;

  static datacenter_callback MakeSpiCallback(ISubSpi* spi) {
    return MakeCallback(spi != nullptr, spi, [spi](const std::string& topic, const STRING& msg, const datacenter_event&) {
      spi->OnRecvSubMsg(topic, msg);
    });
  }

  bool SubMsg(const std::string& topic) override { return Perform(Request(DATACENTER_SUB_MSG).WithText(topic)); }
  bool UnSubMsg(const std::string& topic) override { return Perform(Request(DATACENTER_UNSUB_MSG).WithText(topic)); }
  void RegisterSpi(ISubSpi* spi) override { ReplaceSpi(MakeSpiCallback(spi)); }
};

class ServerApi final : public Api<IServiceServerApi, MBApiType::ServiceServer> {
 public:
  using SpiType = IServiceServerSpi;

  static datacenter_callback MakeSpiCallback(IServiceServerSpi* spi) {
    return MakeCallback(spi != nullptr, spi, [spi](const std::string&, const STRING& msg, const datacenter_event& event) {
      RequestContext context;
      context.handle_ = std::make_shared<RequestContext::Handle>(event.id);
      spi->OnRequest(msg, context);
    });
  }

  bool RepMsg(const STRING& rsp, const RequestContext& ctx) override {
    return Perform(Request(DATACENTER_REP_MSG).WithPayload(rsp).WithNumber(ctx.handle_ ? ctx.handle_->id : 0));
  }
  void RegisterSpi(IServiceServerSpi* spi) override { ReplaceSpi(MakeSpiCallback(spi)); }
};

class ClientApi final : public Api<IServiceClientApi, MBApiType::ServiceClient> {
 public:
  using SpiType = IServiceClientSpi;

  static datacenter_callback MakeSpiCallback(IServiceClientSpi* spi) {
    return MakeCallback(spi != nullptr, spi, [spi](const std::string&, const STRING& msg, const datacenter_event& event) {
      spi->OnRspMsg(msg, event.id, event.ok != 0);
    });
  }

  bool ReqMsgSync(const STRING& req, STRING& rsp, int timeout_ms) override {
    return Perform(Request(DATACENTER_REQ_MSG_SYNC).WithPayload(req).WithNumber(timeout_ms).WithOutput(rsp));
  }
  bool ReqMsgAsync(const STRING& req, uint64_t request_id) override {
    return Perform(Request(DATACENTER_REQ_MSG_ASYNC).WithPayload(req).WithNumber(static_cast<int64_t>(request_id)));
  }
  void RegisterSpi(IServiceClientSpi* spi) override { ReplaceSpi(MakeSpiCallback(spi)); }
};

template <typename Interface> struct Implementation;
template <> struct Implementation<IPubApi> { using Type = PubApi; };
template <> struct Implementation<ISubApi> { using Type = SubApi; };
template <> struct Implementation<IServiceServerApi> { using Type = ServerApi; };
template <> struct Implementation<IServiceClientApi> { using Type = ClientApi; };

template <typename Interface> using ImplementationOf = typename Implementation<Interface>::Type;

}  // namespace datacenter::detail

#endif
