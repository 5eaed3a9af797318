// Adds numbers for clients until it is interrupted.
#include <signal.h>

#include <iostream>

#include "datacenter/api_factory.h"
#include "record.h"

using namespace datacenter;

struct Adder : IServiceServerSpi {
  void OnRequest(const STRING& msg, const RequestContext& ctx) override {
    const Record request = UnpackRecord(msg);
    api->RepMsg(PackRecord({{"Sum", GetField<int64_t>(request, "A") + GetField<int64_t>(request, "B")}}), ctx);
  }

  std::shared_ptr<IServiceServerApi> api;
};

int main() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt, nullptr);

  Adder adder;
  adder.api = MBApiFactory::Create<IServiceServerApi>("adder", &adder);
  if (!adder.api->Connect("add")) {
    std::cerr << adder.api->LastError() << std::endl;
    return 1;
  }
  std::cout << "serving" << std::endl;

  int signal_number;
  sigwait(&interrupt, &signal_number);
  adder.api->Release();  // after this no callback uses adder
}
