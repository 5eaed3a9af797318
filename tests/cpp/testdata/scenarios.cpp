// Runs the scenario that its argument names. It is one translation unit, which compiles fastest.
#include "api.h"
#include "callbacks.h"
#include "process.h"

int main(int argc, char** argv) {
  CHECK(argc == 2);
  scenarios.at(argv[1])();
}
