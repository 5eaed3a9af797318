#ifndef DATACENTER_SERVICE_SERVER_API_H
#define DATACENTER_SERVICE_SERVER_API_H

#include "datacenter/msg_bus_api_base.h"

namespace datacenter {
namespace detail {
class ServerApi;
}

// Tells RepMsg which request it answers. Copy it to reply after OnRequest has returned.
class RequestContext {
 private:
  friend class detail::ServerApi;

  struct Handle {
    explicit Handle(uint64_t value) : id(static_cast<int64_t>(value)) {}
    Handle(const Handle&) = delete;
    ~Handle() { detail::Request(DATACENTER_DROP_REQUEST).WithNumber(id).Perform(nullptr); }
    const int64_t id;
  };
  std::shared_ptr<const Handle> handle_;
};

class IServiceServerSpi {
 public:
  virtual ~IServiceServerSpi() { detail::ForgetSpi(this); }
  // Is given each request. The arguments are valid until it returns. A call that it never answers
  // times out, and an exception fails the call.
  virtual void OnRequest(const STRING& /*msg*/, const RequestContext& /*ctx*/) {
    detail::ReportMissingOverride("OnRequest");
  }
};

// Answers the calls to the service that Connect names. Where a service has several servers, each
// request goes to one.
class IServiceServerApi : public IMsgBusApiBase {
 public:
  // Sends the reply at once, during OnRequest or later from any thread. It returns false for a request
  // that has been answered, and after Stop.
  virtual bool RepMsg(const STRING& rsp, const RequestContext& ctx) = 0;
  // Replaces the SPI, and waits for a running callback of the previous one. While it is null, calls fail.
  virtual void RegisterSpi(IServiceServerSpi* spi) = 0;

 protected:
  ~IServiceServerApi() override = default;
};

}  // namespace datacenter

#endif
