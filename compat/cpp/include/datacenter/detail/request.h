// Converts C++ arguments and callbacks for the C interface.
#ifndef DATACENTER_DETAIL_REQUEST_H
#define DATACENTER_DETAIL_REQUEST_H

#include <string.h>

#include <exception>
#include <string>
#include <utility>

#include "datacenter/detail/c_api.h"

namespace datacenter::detail {

// It borrows its strings, so it is performed in the expression or the function that makes it.
struct Request : datacenter_request {
  explicit Request(datacenter_operation requested) : datacenter_request() { operation = requested; }

  Request& WithText(const std::string& value) {
    text = {value.data(), value.size()};
    return *this;
  }
  Request& WithPayload(const std::string& value) {
    payload = {value.data(), value.size()};
    return *this;
  }
  Request& WithNumber(int64_t value) {
    number = value;
    return *this;
  }
  Request& WithCallback(const datacenter_callback& value) {
    callback = value;
    return *this;
  }
  Request& WithOutput(std::string& value) {
    output = &value;
    assign = [](void* target, const void* data, size_t size) noexcept {
      static_cast<std::string*>(target)->assign(static_cast<const char*>(data), size);
    };
    return *this;
  }
  int Perform(datacenter_api* api) const { return datacenter_call(api, this); }
};

template <typename T> datacenter_object MakeObject(T value) {
  return {new T(std::move(value)), [](void* pointer) noexcept { delete static_cast<T*>(pointer); }};
}

// Calls a Handler with an event and its strings, and stops exceptions before they reach Go.
template <typename Handler> class Callback {
 public:
  explicit Callback(Handler handler) : handler_(std::move(handler)) {}

  static char* Invoke(void* context, const datacenter_event* event) noexcept {
#ifdef __cpp_exceptions
    try {
      static_cast<Callback*>(context)->Handle(*event);
    } catch (const std::exception& exception) {
      return strdup(exception.what());
    } catch (...) {
      return strdup("of a type that does not derive from std::exception");
    }
#else
    static_cast<Callback*>(context)->Handle(*event);
#endif
    return nullptr;
  }

 private:
  // The strings are reused to save allocations, but do not keep the memory of a large message.
  static constexpr size_t kMaxReusedSize = 64 << 10;

  // In a flood sizes repeat, and then this is faster than assign.
  static void CopyBytes(datacenter_bytes bytes, std::string& target) {
    if (target.size() != bytes.size) {
      target.assign(bytes.data, bytes.size);
    } else if (bytes.size > 0) {
      memcpy(target.data(), bytes.data, bytes.size);
    }
  }

  void Handle(const datacenter_event& event) {
    std::string large_message;
    std::string& message = event.message.size > kMaxReusedSize ? large_message : message_;
    CopyBytes(event.topic, topic_);
    CopyBytes(event.message, message);
    handler_(topic_, message, event);
  }

  Handler handler_;
  std::string topic_, message_;
};

// Returns no callback unless is_present. spi is null for a std::function.
template <typename Handler> datacenter_callback MakeCallback(bool is_present, const void* spi, Handler handler) {
  if (!is_present) return {};
  return {Callback<Handler>::Invoke, MakeObject(Callback<Handler>(std::move(handler))), spi};
}

}  // namespace datacenter::detail

#endif
