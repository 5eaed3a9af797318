#ifndef DATACENTER_SERVICE_CLIENT_API_H
#define DATACENTER_SERVICE_CLIENT_API_H

#include "datacenter/msg_bus_api_base.h"

namespace datacenter {

class IServiceClientSpi {
 public:
  virtual ~IServiceClientSpi() { detail::ForgetSpi(this); }
  // Is given the outcome of each asynchronous call. If ok is false, msg is empty and LastError has
  // the reason. msg is valid until it returns.
  virtual void OnRspMsg(const STRING& /*msg*/, uint64_t /*request_id*/, bool /*ok*/) {
    detail::ReportMissingOverride("OnRspMsg");
  }
};

// Calls the service that Connect names. A call waits for a server until its timeout.
class IServiceClientApi : public IMsgBusApiBase {
 public:
  // Sends req and waits for the reply, for five seconds if timeout_ms is 0 or less. When it returns
  // false it leaves rsp alone.
  virtual bool ReqMsgSync(const STRING& req, STRING& rsp, int timeout_ms = 5000) = 0;
  // Sends req. If it returns true, OnRspMsg is called once with the same request_id, which need not be
  // unique, within five seconds.
  virtual bool ReqMsgAsync(const STRING& req, uint64_t request_id) = 0;
  // Has no effect, since both calls always work.
  virtual void EnableAsync(bool /*enable*/) {}
  // Replaces the SPI, and waits for a running callback of the previous one.
  virtual void RegisterSpi(IServiceClientSpi* spi) = 0;

 protected:
  ~IServiceClientApi() override = default;
};

}  // namespace datacenter

#endif
