// What the four APIs share.
//
// Every method is safe to call from any thread. An API's callbacks run one at a time on the library's
// threads, and may block, send, and stop or release any API. A method that returns false leaves the
// reason in LastError. Settings apply before Connect, and after it they are logged and ignored.
#ifndef DATACENTER_MSG_BUS_API_BASE_H
#define DATACENTER_MSG_BUS_API_BASE_H

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "datacenter/detail/request.h"
#include "datacenter/string_limited.hpp"

namespace datacenter {

enum class MBApiType : int { Pub = 1, Sub, ServiceServer, ServiceClient };

// The kind of a failure.
enum class MBStatusCode : int {
  Ok = 0,
  InvalidArgument = -1,
  NotConnected = -2,
  DDSError = -3,
  Timeout = -4,
  DuplicateName = -5,
  EncodeError = -6,
  DecodeError = -7,
  TooLarge = -8,
  Overloaded = -9,
  HandlerError = -10,
  Canceled = -11,
  Incompatible = -12,
};

template <typename T> class ApiPtr;

class IMsgBusApiBase {
 public:
  // Joins the bus. For a service, address is its name. Otherwise it is only a label.
  virtual bool Connect(const std::string& address) = 0;
  // Sends what is queued, within five seconds, discards what has been received and not handled, and
  // fails pending calls. A callback may still be running afterwards. Connect works again.
  virtual void Stop() = 0;
  // Stops the API, frees its name, and waits for a running callback. None runs afterwards.
  virtual void Release() = 0;
  // Waits until the API has stopped and its last callback has returned.
  virtual void Join() = 0;
  virtual bool IsConnected() const = 0;
  // Returns the name given to Create.
  virtual std::string ServerName() const = 0;
  virtual MBApiType Type() const = 0;
  // Sets the node name that tools show for this API.
  virtual void SetNodeName(const std::string& name) = 0;
  // Opens this API alone to the network. APIs that both call it meet only on equal ports, and a
  // subscriber or client that names a host hears only that host.
  virtual bool SetHost(const std::string& ip, int port) = 0;
  // Bounds the backlog in messages. With 0 only its 64 MiB bound it.
  virtual void SetHighWaterMark(int messages) = 0;
  // Keeps messages older than ms from being delivered. 0 is no limit.
  virtual void SetMsgExpires(int ms) = 0;
  // Returns the API's name, state and counts as a JSON object.
  virtual std::string GetMonitoringInfo() const = 0;
  // These two return why a method last returned false.
  virtual std::string LastError() const = 0;
  virtual MBStatusCode LastErrorCode() const = 0;

  // These three have no effect.
  virtual void EnableLockFree() {}
  virtual void SetLoopTimeout(int /*ms*/) {}
  virtual void SetZMQContext(void* /*context*/) {}

 protected:
  // Protected, since the factory owns the API: call Release instead of delete.
  virtual ~IMsgBusApiBase() = default;

 private:
  template <typename T> friend class ApiPtr;
  virtual void KeepAddressValid() noexcept {}
};

// What the factory returns: a std::shared_ptr<T> that also converts to T*. That pointer never
// dangles. Once the API is released and no shared_ptr is left, its methods fail.
template <typename T> class ApiPtr : public std::shared_ptr<T> {
 public:
  ApiPtr() noexcept = default;
  ApiPtr(std::nullptr_t) noexcept {}
  template <typename U, typename = std::enable_if_t<std::is_convertible_v<U*, T*>>>
  ApiPtr(std::shared_ptr<U> api) noexcept : std::shared_ptr<T>(std::move(api)) {}

  operator T*() const noexcept {
    if (IMsgBusApiBase* api = this->get()) api->KeepAddressValid();
    return this->get();
  }
};

namespace detail {

// An SPI that is destroyed while it is registered unregisters itself. Its overrides are gone by then
// and a callback may just be starting, which is why the SPIs' methods are not pure virtual.
inline void ForgetSpi(const void* spi) {
  Request request(DATACENTER_FORGET_SPI);
  request.callback.spi = spi;
  request.Perform(nullptr);
}

inline void ReportMissingOverride(const std::string& method) {
  Request(DATACENTER_REPORT_MISSING_OVERRIDE).WithText(method).Perform(nullptr);
}

}  // namespace detail
}  // namespace datacenter

#endif
