/* A swarm's record, its fields, and its particles as the core's points. */
#include "swarm/swarm.h"

static const char swarm_key[] = "SumacSwarm";

PetscErrorCode SwarmRelease(Swarm **handle) {
  Swarm *swarm = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (swarm && --swarm->references == 0) PetscCall(PetscFree(swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Orphan(CompatContents contents) {
  Swarm *swarm = CompatContentsPointer(contents);

  PetscFunctionBegin;
  swarm->dm = NULL;
  PetscCall(SwarmPlacesDestroy(&swarm->places));
  for (int shape = 0; shape < PLEX_MAX_SHAPES; shape++) SumacGeometryDestroy(&swarm->geometries[shape]);
  PetscCall(SwarmRelease(&swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmGet(DM dm, DM mesh_dm, Swarm **swarm) {
  PetscBool is_swarm = PETSC_FALSE;
  PetscMPIInt likeness;

  PetscFunctionBegin;
  if (dm) PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMSWARM, &is_swarm));
  PluginCheck(is_swarm, PETSC_ERR_ARG_WRONG, "particles need a DM of the type swarm.");
  PetscCallMPI(MPI_Comm_compare(PetscObjectComm((PetscObject)dm), PetscObjectComm((PetscObject)mesh_dm), &likeness));
  PluginCheck(likeness == MPI_IDENT || likeness == MPI_CONGRUENT, PETSC_ERR_ARG_NOTSAMECOMM,
              "the swarm and the mesh must be on the same ranks.");
  PetscCall(PluginGetAttached((PetscObject)dm, swarm_key, (void **)swarm));
  if (!*swarm) {
    PetscCall(PetscNew(swarm));
    **swarm = (Swarm){.references = 1, .dm = dm};
    PetscCall(PluginAttach((PetscObject)dm, swarm_key, *swarm, Orphan));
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
static PetscErrorCode MixField(const Swarm *swarm, const char name[], PetscDataType type, uint64_t *hash) {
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
  PetscCall(MixField(swarm, positions, PETSC_REAL, hash));
  PetscCall(MixField(swarm, cells, PETSC_INT, hash));
  if (weights) PetscCall(MixField(swarm, weights, PETSC_REAL, hash));
  PetscCall(PlexMixCoordinates(hash, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  SumacIndex *offsets, *numbers;
  PetscReal *reference, *weights; /* By slot. */
} Work;

static PetscErrorCode RenewGeometries(Swarm *swarm, const PlexMesh *mesh, const Recipe *recipe) {
  uint64_t signature = 0;

  PetscFunctionBegin;
  PluginMix(&signature, recipe->device->backend);
  PetscCall(PlexMixCoordinates(&signature, mesh->dm));
  if (swarm->geometry_signature == (signature | 1)) PetscFunctionReturn(PETSC_SUCCESS);
  swarm->geometry_signature = 0;
  for (int shape = 0; shape < mesh->num_shapes; shape++) {
    SumacGeometryDestroy(&swarm->geometries[shape]);
    PetscCall(PlexGeometryCreate(&recipe->coordinates, &(PlexRule){.shape = mesh->shapes[shape]}, PLEX_ANYWHERE,
                                 recipe->device, &swarm->geometries[shape]));
  }
  swarm->geometry_signature = signature | 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Locate(Swarm *swarm, const PlexMesh *mesh, const Recipe *recipe) {
  uint64_t signature = 0;

  PetscFunctionBegin;
  PetscCall(RenewGeometries(swarm, mesh, recipe));
  PetscCall(SwarmMix(swarm, mesh->dm, NULL, &signature));
  if (swarm->places.signature == (signature | 1)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SwarmPlacesDestroy(&swarm->places));
  PetscCall(SwarmLocate(swarm->dm, mesh, recipe->device, swarm->geometries, &swarm->places));
  swarm->places.signature = signature | 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the particles in the domain get slots. */
static PetscErrorCode SetPoints(Swarm *swarm, const PlexMesh *mesh, const Recipe *recipe, const char weights[],
                                Work *work, RecipeTerm *term) {
  const SwarmPlaces *places = &swarm->places;
  const SumacSize dim = mesh->dim;
  SwarmField field = {.size = 1};

  PetscFunctionBegin;
  PetscCall(Locate(swarm, mesh, recipe));
  if (weights) PetscCall(SwarmFindField(swarm->dm, weights, PETSC_REAL, &field));
  PluginCheck(field.size == 1, PETSC_ERR_ARG_SIZ, "the weights \"%s\" must be one number a particle, and not %d.",
              weights, (int)field.size);
  PetscCall(PetscCalloc1(mesh->num_cells + 1, &work->offsets));
  for (const SumacIndex *cell = term->domain.cells; cell < term->domain.cells + term->domain.count; cell++)
    work->offsets[*cell + 1] = places->offsets[*cell + 1] - places->offsets[*cell];
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) work->offsets[cell + 1] += work->offsets[cell];
  const SumacSize count = work->offsets[mesh->num_cells];
  PetscCall(PetscMalloc1(count + 1, &work->numbers));
  PetscCall(PetscMalloc1(count * dim + 1, &work->reference));
  PetscCall(PetscMalloc1(count + 1, &work->weights));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    for (SumacSize slot = work->offsets[cell]; slot < work->offsets[cell + 1]; slot++) {
      const SumacIndex particle = places->numbers[places->offsets[cell] + slot - work->offsets[cell]];

      work->numbers[slot] = particle;
      for (int d = 0; d < dim; d++) work->reference[slot * dim + d] = places->reference[particle * dim + d];
      work->weights[slot] = field.values ? ((const PetscReal *)field.values)[particle] : 1;
    }
  }
  PluginCallCore(recipe->device, SumacPointsCreate(swarm->geometries[term->domain.shape], &term->points));
  PluginCallCore(recipe->device,
                 SumacPointsSet(term->points, work->offsets, NULL, work->numbers, work->reference, work->weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmCreatePoints(Swarm *swarm, const PlexMesh *mesh, const Recipe *recipe, const char weights[],
                                 RecipeTerm *term) {
  Work work = {0};

  PetscFunctionBegin;
  PluginCheck(!term->domain.faces, PETSC_ERR_SUP, "a term at particles cannot be on faces.");
  const PetscErrorCode code = SetPoints(swarm, mesh, recipe, weights, &work, term);
  PetscCall(PetscFree(work.offsets));
  PetscCall(PetscFree(work.numbers));
  PetscCall(PetscFree(work.reference));
  PetscCall(PetscFree(work.weights));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmLayOut(const Swarm *swarm, Recipe *recipe, const RecipeTerm *term, Ingredient *ingredient) {
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PetscCall(RecipeAddRestriction(recipe, &restriction));
  PluginCallCore(recipe->device, SumacRestrictionCreateAtPoints(term->points, swarm->places.count, ingredient->size,
                                                                true, restriction));
  ingredient->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}
