/* Finds the populations that cross between ranks, and connects the two ends of each link. */
#include "lattice/lattice.h"

#include <stdlib.h>

/* Both ends have the same `axis` and `place`, so both ranks sort their links alike without a message. */
typedef struct {
  PetscInt rank;    /* Of the other end. */
  int axis;         /* The lower of the two ends' directions. */
  PetscInt64 place; /* Of the end that has that one. */
  SumacIndex cell;
  int direction;
} Link;

typedef struct {
  DMSumacLattice lattice;
  Link *links;
  SumacIndex *cells;
  int *directions;
  PetscInt *offsets; /* Where the links to each rank begin, here and there. */
  PetscSFNode *partners;
} Survey;

static int Opposite(const SumacVelocitySet *set, int i) {
  for (int j = 0;; j++) {
    bool is_opposite = true;

    for (int d = 0; d < set->dim; d++)
      is_opposite &= set->velocities[j * set->dim + d] == -set->velocities[i * set->dim + d];
    if (is_opposite) return j;
  }
}

/* Tells whether a direction leads out of the rank's box and not into a wall, and gives where. */
static bool LeavesBox(DMSumacLattice lattice, const PetscInt at[3], int direction, PetscInt to[3]) {
  const SumacLatticeDescription *box = lattice->box;
  bool leaves = false;

  for (int d = 0; d < 3; d++) {
    PetscInt64 place = (PetscInt64)at[d] + (d < box->set.dim ? box->set.velocities[direction * box->set.dim + d] : 0);

    leaves |= !box->periodic[d] && (place < box->origin[d] || place >= box->origin[d] + box->size[d]);
    if (lattice->periodic[d]) place = (place % lattice->size[d] + lattice->size[d]) % lattice->size[d];
    if (place < 0 || place >= lattice->size[d]) return false;
    to[d] = (PetscInt)place;
  }
  return leaves;
}

/* Counts the links, and lists them unless `links` is NULL. */
static PetscInt64 FindLinks(DMSumacLattice lattice, Link links[]) {
  const SumacLatticeDescription *box = lattice->box;
  PetscInt64 count = 0;
  int reach = 0;

  for (int k = 0; k < box->set.num_directions * box->set.dim; k++) reach = PetscMax(reach, box->set.velocities[k]);
  for (SumacIndex cell = 0; cell < lattice->num_cells; cell++) {
    PetscInt at[3], to[3];
    bool is_near = false;

    LatticeLocate(lattice, cell, at);
    for (int d = 0; d < 3; d++)
      is_near |=
          lattice->ranks[d] > 1 && (at[d] - box->origin[d] < reach || at[d] - box->origin[d] >= box->size[d] - reach);
    for (int i = 0; is_near && i < box->set.num_directions; i++) {
      if (!LeavesBox(lattice, at, i, to)) continue;
      if (links) {
        const int back = Opposite(&box->set, i);

        links[count] = (Link){LatticeFindOwner(lattice, to).rank, PetscMin(i, back),
                              LatticeNaturalIndex(lattice, i < back ? at : to), cell, i};
      }
      count++;
    }
  }
  return count;
}

static int CompareLinks(const void *left, const void *right) {
  const Link *a = left, *b = right;

  if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
  if (a->axis != b->axis) return a->axis - b->axis;
  return a->place != b->place ? (a->place < b->place ? -1 : 1) : a->direction - b->direction;
}

static PetscErrorCode ListLinks(Survey *survey, PetscMPIInt size) {
  DMSumacLattice lattice = survey->lattice;
  const PetscInt64 count = FindLinks(lattice, NULL);

  PetscFunctionBegin;
  PluginCheck(count <= INT32_MAX, PETSC_ERR_SUP, "a rank cannot send %" PetscInt64_FMT " populations", count);
  lattice->links.count = (SumacIndex)count;
  PetscCall(PetscMalloc1(count + 1, &survey->links));
  PetscCall(PetscMalloc3(count, &survey->cells, count, &survey->directions, count, &survey->partners));
  PetscCall(PetscCalloc1(2 * size + 1, &survey->offsets));
  PetscCall(PetscBTCreate(lattice->num_cells, &lattice->links.has_link));
  FindLinks(lattice, survey->links);
  qsort(survey->links, (size_t)count, sizeof *survey->links, CompareLinks);
  for (SumacIndex k = 0; k < count; k++) {
    survey->cells[k] = survey->links[k].cell;
    survey->directions[k] = survey->links[k].direction;
    survey->offsets[survey->links[k].rank + 1]++;
    PetscCall(PetscBTSet(lattice->links.has_link, survey->cells[k]));
  }
  for (PetscMPIInt rank = 0; rank < size; rank++) survey->offsets[rank + 1] += survey->offsets[rank];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TellCore(void *context) {
  const Survey *survey = context;
  DMSumacLattice lattice = survey->lattice;

  return PluginRaiseStatus(lattice->device->core, SumacLatticeSetLinks(lattice->core, lattice->links.count,
                                                                       survey->cells, survey->directions));
}

/* Messages use a GPU's memory only where PETSc has its vectors there. */
static PetscErrorCode CreateBuffer(DMSumacLattice lattice, Vec *buffer) {
  const PetscInt64 bytes = (PetscInt64)lattice->links.count * LatticePopulationBytes(lattice);
  VecType type = VECSTANDARD;

  PetscFunctionBegin;
  if (lattice->device->is_petscs) PetscCall(DMGetVecType(lattice->da, &type));
  PetscCall(VecCreate(lattice->comm, buffer));
  PetscCall(VecSetSizes(*buffer, (PetscInt)(bytes / (PetscInt64)sizeof(PetscScalar)) + 1, PETSC_DETERMINE));
  PetscCall(VecSetType(*buffer, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConnectLinks(Survey *survey, PetscMPIInt size) {
  DMSumacLattice lattice = survey->lattice;
  LatticeLinks *links = &lattice->links;
  PetscMPIInt own;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(lattice->comm, &own));
  PluginCallAgreed(lattice->comm, ListLinks(survey, size));
  PetscCall(PluginCompileByRunning(lattice->comm, lattice->device, 0, TellCore, survey));

  PetscInt *here = survey->offsets, *there = here + size + 1;
  PetscCallMPI(MPI_Alltoall(here, 1, MPIU_INT, there, 1, MPIU_INT, lattice->comm));
  for (SumacIndex k = 0; k < links->count; k++) {
    const PetscInt rank = survey->links[k].rank, number = k - here[rank];

    /* A fast population can circle a periodic axis to its own rank, where the two ends follow one another. */
    survey->partners[k] = (PetscSFNode){rank, there[rank] + (rank == own ? number ^ 1 : number)};
  }
  PetscCall(PetscSFCreate(lattice->comm, &links->sf));
  PetscCall(PetscSFSetFromOptions(links->sf));
  PetscCall(PetscSFSetGraph(links->sf, links->count, links->count, NULL, PETSC_COPY_VALUES, survey->partners,
                            PETSC_COPY_VALUES));
  PetscCall(PetscSFSetUp(links->sf));
  PetscCall(CreateBuffer(lattice, &links->leaving));
  PetscCall(CreateBuffer(lattice, &links->arriving));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeLinksSetUp(DMSumacLattice lattice) {
  Survey survey = {.lattice = lattice};
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(lattice->comm, &size));
  if (size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscErrorCode code = ConnectLinks(&survey, size);
  PetscCall(PetscFree(survey.links));
  PetscCall(PetscFree3(survey.cells, survey.directions, survey.partners));
  PetscCall(PetscFree(survey.offsets));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeLinksDestroy(DMSumacLattice lattice) {
  LatticeLinks *links = &lattice->links;

  PetscFunctionBegin;
  PetscCall(PetscSFDestroy(&links->sf));
  PetscCall(VecDestroy(&links->leaving));
  PetscCall(VecDestroy(&links->arriving));
  PetscCall(PetscBTDestroy(&links->has_link));
  if (links->leaving_staging) SumacDeviceFree(lattice->device->core, &links->leaving_staging);
  if (links->arriving_staging) SumacDeviceFree(lattice->device->core, &links->arriving_staging);
  PetscFunctionReturn(PETSC_SUCCESS);
}
