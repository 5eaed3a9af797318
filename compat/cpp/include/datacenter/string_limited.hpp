#ifndef DATACENTER_STRING_LIMITED_HPP
#define DATACENTER_STRING_LIMITED_HPP

#include <string>

namespace datacenter {

// A payload: any bytes, up to 256 MiB.
using STRING = std::string;

}  // namespace datacenter

#endif
