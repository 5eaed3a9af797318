// Sends five readings and exits. Returning from main sends what is queued.
#include <iostream>

#include "datacenter/api_factory.h"
#include "record.h"

using namespace datacenter;

int main() {
  auto pub = MBApiFactory::Create<IPubApi>("thermometer");
  if (!pub->Connect("room/temperature")) {
    std::cerr << pub->LastError() << std::endl;
    return 1;
  }
  for (int64_t seq = 1; seq <= 5; seq++) {
    if (!pub->PubMsg("room/temperature", PackRecord({{"Seq", seq}, {"Celsius", 20 + seq / 2.0}}))) {
      std::cerr << pub->LastError() << std::endl;
      return 1;
    }
  }
  std::cout << "sent 5 readings" << std::endl;
}
