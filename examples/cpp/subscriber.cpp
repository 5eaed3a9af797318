// Prints five readings and exits.
#include <iomanip>
#include <iostream>

#include "datacenter/api_factory.h"
#include "record.h"

using namespace datacenter;

class Display : public ISubSpi {
  void OnRecvSubMsg(const std::string& /*topic*/, const STRING& msg) override {
    const Record reading = UnpackRecord(msg);
    std::cout << "reading " << GetField<int>(reading, "Seq") << ": " << GetField<double>(reading, "Celsius") << " °C" << std::endl;
    if (++reading_count_ == 5) MBApiFactory::Get("display")->Stop();
  }

  int reading_count_ = 0;
};

int main() {
  std::cout << std::fixed << std::setprecision(1);
  Display display;
  auto sub = MBApiFactory::Create<ISubApi>("display", &display);
  sub->SubMsg("room/temperature");
  if (!sub->Connect("room/temperature")) {
    std::cerr << sub->LastError() << std::endl;
    return 1;
  }
  std::cout << "listening" << std::endl;
  sub->Join();
}
