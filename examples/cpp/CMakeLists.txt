# After "make install-cpp PREFIX=DIR":
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=DIR && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(datacenter_examples CXX)

find_package(datacenter REQUIRED)

foreach(program publisher subscriber server client)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE datacenter::datacenter)
endforeach()
