#ifndef DATACENTER_PS_PUB_API_H
#define DATACENTER_PS_PUB_API_H

#include <functional>

#include "datacenter/msg_bus_api_base.h"

namespace datacenter {

// Hears what the callbacks of SubNotify and UnSubNotify do.
class IPubSpi {
 public:
  virtual ~IPubSpi() { detail::ForgetSpi(this); }
  virtual void OnSubscribe(const std::string& /*topic*/) {}
  virtual void OnUnsubscribe(const std::string& /*topic*/) {}
};

// Publishes on any number of topics. Its messages keep their order across them.
class IPubApi : public IMsgBusApiBase {
 public:
  // Copies and sends msg on topic, which is any bytes but none. It waits while it outruns the transport.
  // With keep-all on both ends it waits for the subscriber's SPI, and returns false after five seconds.
  virtual bool PubMsg(const std::string& topic, const STRING& msg) = 0;
  // Sets a callback for every subscription on the bus that begins or is there already. A message
  // published from then on reaches that subscriber.
  virtual void SubNotify(std::function<void(const std::string& topic)> notify) = 0;
  // Sets a callback for every subscription that ends.
  virtual void UnSubNotify(std::function<void(const std::string& topic)> notify) = 0;
  // Keeps each topic's last messages, up to the depth, for durable subscribers that come later.
  virtual void SetDurability() = 0;
  // Sets the depth, from 1 to 100. The default is 10.
  virtual bool SetDepth(int depth) = 0;
  // Makes PubMsg wait for subscribers that have called it too.
  virtual void SetKeepAll() = 0;
  // Replaces the SPI, and waits for a running callback of the previous one.
  virtual void RegisterSpi(IPubSpi* spi) = 0;

 protected:
  ~IPubApi() override = default;
};

}  // namespace datacenter

#endif
