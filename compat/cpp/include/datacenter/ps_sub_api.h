#ifndef DATACENTER_PS_SUB_API_H
#define DATACENTER_PS_SUB_API_H

#include "datacenter/msg_bus_api_base.h"

namespace datacenter {

class ISubSpi {
 public:
  virtual ~ISubSpi() { detail::ForgetSpi(this); }
  // Is given each message. The arguments are valid until it returns.
  virtual void OnRecvSubMsg(const std::string& /*topic*/, const STRING& /*msg*/) {
    detail::ReportMissingOverride("OnRecvSubMsg");
  }
};

// Receives any number of topics, in the order that each publisher sent them.
class ISubApi : public IMsgBusApiBase {
 public:
  // Subscribes, before or after Connect. "" or a trailing "/" takes all topics below. Subscriptions
  // that overlap deliver a message once.
  virtual bool SubMsg(const std::string& topic) = 0;
  // Ends a subscription, and returns false if there is none.
  virtual bool UnSubMsg(const std::string& topic) = 0;
  // Asks durable publishers for their last messages.
  virtual void SetDurability() = 0;
  // Keeps only each topic's newest messages for the SPI, from 1 to 100. Without it the API keeps the
  // newest 10 and 64 MiB more.
  virtual bool SetDepth(int depth) = 0;
  // Makes publishers that have called it too wait for the SPI.
  virtual void SetKeepAll() = 0;
  // Replaces the SPI, and waits for a running callback of the previous one. While it is null,
  // messages are dropped.
  virtual void RegisterSpi(ISubSpi* spi) = 0;

 protected:
  ~ISubApi() override = default;
};

}  // namespace datacenter

#endif
