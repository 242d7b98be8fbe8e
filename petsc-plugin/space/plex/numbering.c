/* From offsets into a local vector to offsets into a global one. The DM's section SF, which is what DMGlobalToLocal()
 * follows, says where each value comes from; essential values are those that it leaves out. */
#include "space/plex/plex.h"

#include <petscsf.h>

typedef struct {
  PetscInt count;
  const PetscInt *locals;
  const PetscSFNode *owners;
} Leaves;

enum { NEEDED = 0 };

static void MarkNeeded(int num_fields, const PlexField fields[], SumacIndex entries[]) {
  for (int f = 0; f < num_fields; f++) {
    const SumacSize count = PlexFieldCountOffsets(&fields[f]);
    for (SumacSize i = 0; i < count; i++)
      if (fields[f].offsets[i] != SUMAC_NO_OFFSET) entries[fields[f].offsets[i]] = NEEDED;
  }
}

static PetscInt LocalOffset(const Leaves *leaves, PetscInt i) { return leaves->locals ? leaves->locals[i] : i; }

static PetscInt GlobalIndex(const Leaves *leaves, PetscLayout layout, PetscInt i) {
  return layout->range[leaves->owners[i].rank] + leaves->owners[i].index;
}

static PetscErrorCode NumberEntries(DM dm, int num_fields, const PlexField fields[], PlexNumbering *numbering) {
  PetscLayout layout = numbering->layout;
  PetscInt length, num_remote = 0;
  PetscSection section;
  PetscMPIInt rank;
  Leaves leaves;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(layout->comm, &rank));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &length));
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &leaves.count, &leaves.locals, &leaves.owners));
  for (PetscInt i = 0; i < leaves.count; i++) num_remote += leaves.owners[i].rank != rank;
  PetscCall(PetscMalloc1(length + 1, &numbering->entries));
  PetscCall(PetscMalloc1(num_remote + 1, &numbering->ghosts));
  SumacIndex *entries = numbering->entries;

  /* Of the other ranks' values, those of unused fields and of overlap cells need not travel. */
  if (num_remote > 0) {
    for (PetscInt i = 0; i < length; i++) entries[i] = SUMAC_NO_OFFSET;
    MarkNeeded(num_fields, fields, entries);
    for (PetscInt i = 0; i < leaves.count; i++)
      if (leaves.owners[i].rank != rank && entries[LocalOffset(&leaves, i)] == NEEDED)
        numbering->ghosts[numbering->num_ghosts++] = GlobalIndex(&leaves, layout, i);
    PetscCall(PetscSortRemoveDupsInt(&numbering->num_ghosts, numbering->ghosts));
  }

  for (PetscInt i = 0; i < length; i++) entries[i] = SUMAC_NO_OFFSET;
  for (PetscInt i = 0; i < leaves.count; i++) {
    PetscInt entry = leaves.owners[i].index;

    if (leaves.owners[i].rank != rank) {
      PetscCall(PetscFindInt(GlobalIndex(&leaves, layout, i), numbering->num_ghosts, numbering->ghosts, &entry));
      entry = entry < 0 ? SUMAC_NO_OFFSET : layout->n + entry;
    }
    entries[LocalOffset(&leaves, i)] = (SumacIndex)entry;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexNumberingCreate(DM dm, int num_fields, const PlexField fields[], PlexNumbering *numbering) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscSection section;
  PetscInt num_owned;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &num_owned));
  PetscCall(PetscLayoutCreateFromSizes(comm, num_owned, PETSC_DECIDE, 1, &numbering->layout));
  PluginCallAgreed(comm, NumberEntries(dm, num_fields, fields, numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexNumberingDestroy(PlexNumbering *numbering) {
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&numbering->layout));
  PetscCall(PetscFree(numbering->ghosts));
  PetscCall(PetscFree(numbering->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PlexNumberingTranslate(const PlexNumbering *numbering, PlexField *field) {
  const SumacSize count = PlexFieldCountOffsets(field);

  field->length = (SumacSize)numbering->layout->n + numbering->num_ghosts;
  for (SumacSize i = 0; i < count; i++)
    if (field->offsets[i] != SUMAC_NO_OFFSET) field->offsets[i] = numbering->entries[field->offsets[i]];
}
