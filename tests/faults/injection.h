/** @file Makes one of Sumac's allocations, compilations or calls of a device fail, and counts what it leaves behind.
 *
 *  The program is linked from the libraries' own object files, with the linker's --wrap around what they call. */
#ifndef SUMAC_TESTS_INJECTION_H
#define SUMAC_TESTS_INJECTION_H

#include <petscsys.h>
#include <stdbool.h>

typedef enum {
  FAULT_CORE_MEMORY,
  FAULT_PLUGIN_MEMORY,
  FAULT_DEVICE_MEMORY,
  FAULT_COMPILE, /* Or the loading of its result. */
  FAULT_LAUNCH,  /* Or a copy. */
  NUM_FAULTS
} Fault;

/** Call it once, after PetscInitialize(). */
void InjectionStart(void);

/** From now on the occasions for the faults in the bit set `kinds` are counted, and that with `number` fails, from 0.
 *  Unless `with_repeats`, an occasion counts only the first time that its chain of callers is met. */
void InjectionArm(unsigned kinds, int number, bool with_repeats);

/** Ends that, and returns the fault, or NUM_FAULTS if there were too few occasions. */
Fault InjectionDisarm(void);

/** While this is set, nothing fails in a diagonal. */
extern bool injection_spares_diagonals;

/** What the last fault struck. */
extern char injection_place[256];

/** Counts the blocks that the core and the plugin hold, on the host and on devices, and the loaded kernels. */
int InjectionCountHeld(void);

/** Gives the most bytes that those had since the last call. */
size_t InjectionTakePeak(void);

#endif
