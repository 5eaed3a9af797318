// Asks the server for one sum and waits, then for another without waiting.
#include <future>
#include <iostream>

#include "datacenter/api_factory.h"
#include "record.h"

using namespace datacenter;

struct ReplyPrinter : IServiceClientSpi {
  void OnRspMsg(const STRING& msg, uint64_t request_id, bool ok) override {
    if (ok) std::cout << "request " << request_id << ": " << GetField<int64_t>(UnpackRecord(msg), "Sum") << std::endl;
    succeeded.set_value(ok);
  }

  std::promise<bool> succeeded;
};

static STRING PackRequest(int64_t a, int64_t b) { return PackRecord({{"A", a}, {"B", b}}); }

int main() {
  ReplyPrinter printer;
  IServiceClientApi* client = MBApiFactory::Create<IServiceClientApi>("calculator", &printer);

  STRING rsp;
  bool ok = client->Connect("add") && client->ReqMsgSync(PackRequest(2, 3), rsp, 5000);
  if (ok) {
    std::cout << "2 + 3 = " << GetField<int64_t>(UnpackRecord(rsp), "Sum") << std::endl;
    ok = client->ReqMsgAsync(PackRequest(40, 2), 7) && printer.succeeded.get_future().get();
  }
  if (!ok) std::cerr << client->LastError() << std::endl;
  client->Release();  // after this no callback uses printer
  return ok ? 0 : 1;
}
