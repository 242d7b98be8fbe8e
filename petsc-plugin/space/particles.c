/* A swarm's record, its fields, and its particles as the core's points. */
#include "space/particles.h"

static const char swarm_key[] = "SumacSwarm";

PetscErrorCode SwarmRelease(Swarm **handle) {
  Swarm *swarm = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (swarm && --swarm->references == 0) PetscCall(PetscFree(swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DetachFromDM(CompatContents contents) {
  Swarm *swarm = CompatContentsPointer(contents);

  PetscFunctionBegin;
  swarm->dm = NULL;
  PetscCall(SwarmPlacesDestroy(&swarm->places));
  PetscCall(SwarmRelease(&swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmGet(DM dm, DM mesh_dm, Swarm **swarm) {
  PetscBool is_swarm;

  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the swarm");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMSWARM, &is_swarm));
  PluginCheck(is_swarm, PETSC_ERR_ARG_WRONG, "particles need a DM of the type swarm.");
  PetscCall(PluginCheckSameRanks(dm, mesh_dm, "the swarm and the mesh"));
  PetscCall(PluginGetAttached((PetscObject)dm, swarm_key, (void **)swarm));
  if (!*swarm) {
    PetscCall(PetscNew(swarm));
    **swarm = (Swarm){.references = 1, .dm = dm};
    PetscCall(PluginAttach((PetscObject)dm, swarm_key, *swarm, DetachFromDM));
  }
  (*swarm)->references++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmFindField(DM swarm, const char name[], PetscDataType wanted, SwarmField *field) {
  PetscDataType type;
  PetscInt count;
  void *values;

  PetscFunctionBegin;
  PluginCheck(swarm, PETSC_ERR_ARG_WRONGSTATE, "the swarm of a term has been destroyed.");
  PetscCall(DMSwarmGetField(swarm, name, &field->size, &type, &values));
  field->values = values;
  PetscCall(DMSwarmRestoreField(swarm, name, NULL, NULL, &values));
  PluginCheck(type == wanted, PETSC_ERR_ARG_WRONG, "the swarm's field \"%s\" must hold %s, and not %s.", name,
              PetscDataTypes[wanted], PetscDataTypes[type]);
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  field->length = (SumacSize)PetscMax(count, 0) * field->size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmCopyField(const Swarm *swarm, const char name[], PluginDevice *device, AccessIntent intent,
                              SumacReal *array) {
  SwarmField field = {0};

  PetscFunctionBegin;
  PetscCall(SwarmFindField(swarm->dm, name, PETSC_REAL, &field));
  if (intent == ACCESS_WRITE) {
    PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, field.length, array, field.values));
  } else {
    PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, field.length, field.values, array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A swarm has no state that follows its fields, so their values are taken. */
static PetscErrorCode MixSwarmField(const Swarm *swarm, const char name[], PetscDataType type, uint64_t *hash) {
  SwarmField field = {0};

  PetscFunctionBegin;
  PetscCall(SwarmFindField(swarm->dm, name, type, &field));
  PluginMix(hash, field.length);
  for (SumacSize i = 0; i < field.length; i++) {
    int64_t bits = type == PETSC_INT ? ((const PetscInt *)field.values)[i] : 0;

    if (type == PETSC_REAL) memcpy(&bits, (const PetscReal *)field.values + i, sizeof bits);
    PluginMix(hash, bits);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmMix(const Swarm *swarm, DM dm, const char weights[], uint64_t *hash) {
  const char *positions, *cells;
  DM cell_dm;

  PetscFunctionBegin;
  PluginCheck(swarm->dm, PETSC_ERR_ARG_WRONGSTATE, "the swarm of a term has been destroyed.");
  PetscCall(CompatDescribeSwarm(swarm->dm, &cell_dm, &positions, &cells));
  PluginCheck(cell_dm, PETSC_ERR_ARG_WRONGSTATE, "the swarm has no mesh. Call DMSwarmSetCellDM().");
  PetscCall(MixSwarmField(swarm, positions, PETSC_REAL, hash));
  PetscCall(MixSwarmField(swarm, cells, PETSC_INT, hash));
  if (weights) PetscCall(MixSwarmField(swarm, weights, PETSC_REAL, hash));
  PetscCall(PlexMixCoordinates(hash, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewPlaces(Swarm *swarm, const PlexMesh *mesh, PluginDevice *device,
                                  const SumacGeometry geometries[]) {
  uint64_t signature = 0;

  PetscFunctionBegin;
  PetscCall(SwarmMix(swarm, mesh->dm, NULL, &signature));
  if (swarm->places.signature == (signature | 1)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SwarmPlacesDestroy(&swarm->places));
  PetscCall(SwarmLocate(swarm->dm, mesh, device, geometries, &swarm->places));
  swarm->places.signature = signature | 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the particles in the domain get slots. */
PetscErrorCode SwarmCreatePoints(Swarm *swarm, Mesh *mesh, PluginDevice *device, const PlexDomain *domain,
                                 const char weights[], SumacPoints *points) {
  const SumacSize dim = mesh->cells.dim, num_cells = mesh->cells.num_cells;
  const SwarmPlaces *places = &swarm->places;
  SumacGeometry geometries[PLEX_MAX_SHAPES];
  PLUGIN_SCOPED SumacIndex *offsets = NULL;
  PLUGIN_SCOPED SumacIndex *numbers = NULL;
  PLUGIN_SCOPED PetscReal *reference = NULL;
  PLUGIN_SCOPED PetscReal *factors = NULL;
  SwarmField field = {.size = 1};

  PetscFunctionBegin;
  PluginCheck(!domain->faces, PETSC_ERR_SUP, "a term at particles cannot be on faces.");
  for (int shape = 0; shape < mesh->cells.num_shapes; shape++)
    PetscCall(MeshGetGeometry(mesh, device, &(PlexRule){.shape = mesh->cells.shapes[shape]}, PLEX_ANYWHERE, true, false,
                              &geometries[shape]));
  PetscCall(RenewPlaces(swarm, &mesh->cells, device, geometries));
  if (weights) PetscCall(SwarmFindField(swarm->dm, weights, PETSC_REAL, &field));
  PluginCheck(field.size == 1, PETSC_ERR_ARG_SIZ, "the weights \"%s\" must be one number a particle, and not %d.",
              weights, (int)field.size);
  PetscCall(PetscCalloc1(num_cells + 1, &offsets));
  for (const SumacIndex *cell = domain->cells; cell < domain->cells + domain->count; cell++)
    offsets[*cell + 1] = places->offsets[*cell + 1] - places->offsets[*cell];
  for (SumacIndex cell = 0; cell < num_cells; cell++) offsets[cell + 1] += offsets[cell];
  const SumacSize count = offsets[num_cells];
  PetscCall(PetscMalloc1(count + 1, &numbers));
  PetscCall(PetscMalloc1(count * dim + 1, &reference));
  PetscCall(PetscMalloc1(count + 1, &factors));
  for (SumacIndex cell = 0; cell < num_cells; cell++) {
    for (SumacSize slot = offsets[cell]; slot < offsets[cell + 1]; slot++) {
      const SumacIndex particle = places->numbers[places->offsets[cell] + slot - offsets[cell]];

      numbers[slot] = particle;
      for (int d = 0; d < dim; d++) reference[slot * dim + d] = places->reference[particle * dim + d];
      factors[slot] = field.values ? ((const PetscReal *)field.values)[particle] : 1;
    }
  }
  PluginCallCore(device, SumacPointsCreate(geometries[domain->shape], points));
  PluginCallCore(device, SumacPointsSet(*points, offsets, NULL, numbers, reference, factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
