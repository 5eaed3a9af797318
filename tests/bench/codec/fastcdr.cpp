// An IMU message through Fast-CDR, with the calls that fastddsgen and ROS 2 generate for it.
#include "fastcdr.h"

#include <fastcdr/Cdr.h>
#include <fastcdr/config.h>

#include <array>
#include <cstdint>
#include <exception>
#include <string>

using eprosima::fastcdr::Cdr;
using eprosima::fastcdr::FastBuffer;

namespace {

struct Imu {
  int32_t sec;
  uint32_t nanosec;
  std::string frame_id;
  double qx, qy, qz, qw;
  std::array<double, 9> orientation_covariance;
  double wx, wy, wz;
  std::array<double, 9> angular_velocity_covariance;
  double ax, ay, az;
  std::array<double, 9> linear_acceleration_covariance;
} imu;

#if FASTCDR_VERSION_MAJOR >= 2
constexpr auto version = eprosima::fastcdr::XCDRv1;
size_t length(const Cdr &cdr) { return cdr.get_serialized_data_length(); }
#else
constexpr auto version = Cdr::DDS_CDR;
size_t length(const Cdr &cdr) { return cdr.getSerializedDataLength(); }
#endif

template <typename Work>
size_t repeat(char *bytes, size_t size, int times, Work work) try {
  size_t used = 0;
  for (int i = 0; i < times; i++) {
    FastBuffer buffer(bytes, size);
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, version);
    work(cdr);
    used = length(cdr);
  }
  return used;
} catch (const std::exception &) {
  return 0;
}

}  // namespace

size_t fastcdr_encode_imu(char *buffer, size_t size, int times) {
  return repeat(buffer, size, times, [](Cdr &cdr) {
    cdr.serialize_encapsulation();
    cdr << imu.sec << imu.nanosec << imu.frame_id
        << imu.qx << imu.qy << imu.qz << imu.qw << imu.orientation_covariance
        << imu.wx << imu.wy << imu.wz << imu.angular_velocity_covariance
        << imu.ax << imu.ay << imu.az << imu.linear_acceleration_covariance;
  });
}

size_t fastcdr_decode_imu(char *sample, size_t size, int times) {
  return repeat(sample, size, times, [](Cdr &cdr) {
    cdr.read_encapsulation();
    cdr >> imu.sec >> imu.nanosec >> imu.frame_id
        >> imu.qx >> imu.qy >> imu.qz >> imu.qw >> imu.orientation_covariance
        >> imu.wx >> imu.wy >> imu.wz >> imu.angular_velocity_covariance
        >> imu.ax >> imu.ay >> imu.az >> imu.linear_acceleration_covariance;
  });
}
