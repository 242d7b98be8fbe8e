/** @file The process's devices, and the types of PETSc's vectors that live on them. */
#ifndef SUMAC_PLUGIN_SYS_DEVICE_H
#define SUMAC_PLUGIN_SYS_DEVICE_H

#include "sys/objects.h"
#include "sys/options.h"

/** A process has one for each back end, until PetscFinalize(), so that all its operators share their kernels. */
typedef struct {
  SumacDevice core;
  SumacBackend backend;
  bool is_gpu;
  bool may_fault;        /* A launch or a copy can fail even after a set-up. */
  bool is_petscs;        /* PETSc works on this GPU too. */
  bool orders_kokkos;    /* Work on its present stream stays in order with that of PETSc's Kokkos vectors. */
  bool met_users_stream; /* It has at some time worked in a device context of the user's. */
} PluginDevice;

/** Tells whether vectors of this type live on a GPU. */
bool PluginIsGpuVecType(VecType type);

/** Tells whether a matrix may leave its vectors' type alone for these. Those of Kokkos do not mix with standard ones,
 * even on a CPU. */
bool PluginIsPlainVecType(VecType type);

/** Tells whether an AIJ matrix of this type is one of those for a GPU, or of Kokkos. */
bool PluginIsGpuMatType(MatType type);

/** Tells whether PETSc can combine vectors of this type with the standard ones that plain AIJ creates. */
bool PluginMixesWithAij(VecType type);

/** Gives the assembled type whose products take vectors of this type where they live. */
MatType PluginAijTypeFor(VecType type);

/** Tells whether the device may work in the memory that vectors of this type report, in order with their own work. */
bool PluginDeviceReaches(const PluginDevice *device, VecType type);

/** Gives the device that `options` choose for vectors of `type`. Collective. */
PetscErrorCode PluginDeviceGet(MPI_Comm comm, const PluginOptions *options, VecType type, PluginDevice **device);

/** Gives the device of SumacDeviceCreatePortable(). */
PetscErrorCode PluginDeviceGetPortable(PluginDevice **device);

/** Queues the device's later work behind PETSc's. Call it on each way into the plugin. */
PetscErrorCode PluginDeviceFollowStream(PluginDevice *device);

void PluginDevicesDestroy(void);

#endif
