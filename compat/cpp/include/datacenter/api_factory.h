#ifndef DATACENTER_API_FACTORY_H
#define DATACENTER_API_FACTORY_H

#include <initializer_list>
#include <string_view>
#include <vector>

#include "datacenter/detail/apis.h"
#include "datacenter/ps_pub_api.h"
#include "datacenter/ps_sub_api.h"
#include "datacenter/service_client_api.h"
#include "datacenter/service_server_api.h"

namespace datacenter {

// Makes and finds APIs by name. It owns each one until that is released, and stops the rest at exit.
class MBApiFactory {
 public:
  // Returns the API of that name, which it makes if there is none. T is one of the four API classes.
  // It returns null if another kind holds the name. If the name is repeated, the first SPI stays.
  template <typename T>
  static ApiPtr<T> Create(const std::string& name, typename detail::ImplementationOf<T>::SpiType* spi = nullptr) {
    using Implementation = detail::ImplementationOf<T>;
    std::shared_ptr<Implementation> candidate(new Implementation, Implementation::Destroy);
    detail::Request request(DATACENTER_CREATE);
    request.owner = detail::MakeObject(Owner(candidate));
    request.callback = Implementation::MakeSpiCallback(spi);
    return Find<T>(request.WithText(name), candidate->GetHandle());
  }

  static ApiPtr<IPubApi> CreatePubApi(const std::string& name) { return Create<IPubApi>(name); }
  static ApiPtr<ISubApi> CreateSubApi(const std::string& name, ISubSpi* spi = nullptr) { return Create<ISubApi>(name, spi); }
  static ApiPtr<IServiceServerApi> CreateServiceServerApi(const std::string& name, IServiceServerSpi* spi = nullptr) {
    return Create<IServiceServerApi>(name, spi);
  }
  static ApiPtr<IServiceClientApi> CreateServiceClientApi(const std::string& name, IServiceClientSpi* spi = nullptr) {
    return Create<IServiceClientApi>(name, spi);
  }

  // Returns the API of that name, or null if there is none of kind T.
  template <typename T = IMsgBusApiBase> static ApiPtr<T> Get(const std::string& name) {
    return Find<T>(detail::Request(DATACENTER_GET).WithText(name), nullptr);
  }

  // Releases the API of that name, if there is one.
  static void Release(const std::string& name) { detail::Request(DATACENTER_RELEASE_BY_NAME).WithText(name).Perform(nullptr); }

  // Releases every API but those whose names are in ignore_list, which is any container of strings.
  template <typename Names = std::initializer_list<std::string_view>> static void Clear(const Names& ignore_list = {}) {
    std::vector<datacenter_bytes> names;
    for (std::string_view name : ignore_list) names.push_back({name.data(), name.size()});
    detail::Request request(DATACENTER_CLEAR);
    request.names = names.data();
    request.WithNumber(static_cast<int64_t>(names.size())).Perform(nullptr);
  }

  // Sets the name that tools show for the APIs that connect afterwards.
  static void SetNodeName(const std::string& name) {
    detail::Request(DATACENTER_SET_DEFAULT_NODE_NAME).WithText(name).Perform(nullptr);
  }

  // Started iceoryx. It has no effect, and returns true.
  static bool InitRuntime(const std::string& /*app_name*/) { return true; }

  // Returns a pointer that is not null, for SetZMQContext to ignore. It is no ZeroMQ context.
  static void* GetZMQContext() {
    static uint64_t context;
    return &context;
  }

 private:
  using Owner = std::shared_ptr<IMsgBusApiBase>;

  template <typename T> static ApiPtr<T> Find(detail::Request& request, datacenter_api* handle) {
    if constexpr (!std::is_same_v<T, IMsgBusApiBase>) request.WithNumber(static_cast<int>(detail::ImplementationOf<T>::kType));
    Owner found;
    request.output = &found;
    request.assign = [](void* output, const void* owner, size_t) noexcept {
      *static_cast<Owner*>(output) = *static_cast<const Owner*>(owner);
    };
    request.Perform(handle);
    return std::static_pointer_cast<T>(found);
  }
};

}  // namespace datacenter

#endif
