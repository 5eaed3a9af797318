#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Both work on one message that the C++ side keeps, and return the sample's length, or 0 on failure.
size_t fastcdr_decode_imu(char *sample, size_t size, int times);
size_t fastcdr_encode_imu(char *buffer, size_t size, int times);

#ifdef __cplusplus
}
#endif
