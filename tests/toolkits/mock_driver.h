/* What a test sets in the mock of NVIDIA's driver, and finds there. It is the library's symbol `mock_driver`. */
#ifndef SUMAC_TESTS_MOCK_DRIVER_H
#define SUMAC_TESTS_MOCK_DRIVER_H

typedef struct {
  int version, capability, num_devices; /* Such as 12040, 90 and 1. */
  int opened;                           /* The number of the device that was opened last. */
  char loaded[64];                      /* The last code, as mock_rtc.c writes it. */
} MockDriver;

#endif
