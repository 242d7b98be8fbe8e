static const char help[] = "Times the CEED bake-off problems in Sumac, AIJ and libCEED, and prints CSV.\n"
                           "  bps -problem bp3 -degree 2,4 -dofs 1e5,1e7 -mesh distorted -dm_vec_type cuda\n\n";

#include "support/bench.h"

#include <petscdevice.h>
#include <string.h>

enum { MOST = 32 };

typedef struct {
  PetscInt num_problems, num_meshes, num_degrees, num_sizes, num_backends;
  char *problems[MOST], *meshes[MOST], *backends[MOST];
  PetscInt degrees[MOST];
  PetscReal sizes[MOST], most_entries;
  PetscBool from_gallery;
} Options;

typedef struct {
  Options options;
  SumacBackend backend;
  MatType aij; /* For the vectors' type. */
  SumacDevice device;
  double peak_bytes, peak_flops;
} Bench;

/* One case, while its contenders are timed. */
typedef struct {
  Arena arena;
  double mesh_seconds;
  Vec x, expected;
  int count;
  Contender contenders[MOST + 2]; /* Sumac is the first. */
} Round;

static PetscErrorCode SetDefault(const char name[], const char value[]) {
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, name, &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, name, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(SumacBackend backend, Options *o) {
  static const char *const libceed[] = {"/cpu/self", "/gpu/cuda/gen", "/gpu/hip/gen"};

  PetscFunctionBeginUser;
  *o = (Options){MOST, MOST, MOST, MOST, MOST, .most_entries = 3e7};
  PetscCall(SetDefault("-problem", "bp1,bp2,bp3,bp4,bp5,bp6,neo_hooke"));
  PetscCall(SetDefault("-mesh", "distorted"));
  PetscCall(SetDefault("-degree", "1,2,3,4,5,6,7,8"));
  PetscCall(SetDefault("-dofs", "1e5"));
  PetscCall(SetDefault("-libceed", libceed[backend]));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Options of the benchmark; lists have commas", NULL);
  PetscCall(PetscOptionsStringArray("-problem", "bp1 to bp6, elasticity, neo_hooke", NULL, o->problems,
                                    &o->num_problems, NULL));
  PetscCall(PetscOptionsStringArray("-mesh", "affine, distorted, curved, cubic, tets, curved_tets, gmsh", NULL,
                                    o->meshes, &o->num_meshes, NULL));
  PetscCall(PetscOptionsIntArray("-degree", "Of the elements", NULL, o->degrees, &o->num_degrees, NULL));
  PetscCall(PetscOptionsRealArray("-dofs", "At least so many", NULL, o->sizes, &o->num_sizes, NULL));
  PetscCall(PetscOptionsStringArray("-libceed", "Its back ends, or none", NULL, o->backends, &o->num_backends, NULL));
  PetscCall(PetscOptionsReal("-aij_entries", "AIJ is left out where the element matrices have more", NULL,
                             o->most_entries, &o->most_entries, NULL));
  PetscCall(PetscOptionsBool("-gallery", "Take the gallery's QFunctions, not a user's", NULL, o->from_gallery,
                             &o->from_gallery, NULL));
  PetscOptionsEnd();
  for (PetscInt i = 0; i < o->num_degrees; i++)
    PetscCheck(o->degrees[i] >= 1 && o->degrees[i] <= 16, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
               "-degree goes from 1 to 16");
  for (PetscInt i = 0; i < o->num_sizes; i++)
    PetscCheck(o->sizes[i] >= 1 && o->sizes[i] <= 2e9, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
               "-dofs goes from 1 to 2e9");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OpenDevice(Bench *s) {
  PetscInt ordinal = 0;

  PetscFunctionBeginUser;
#if defined(PETSC_HAVE_CUDA) || defined(PETSC_HAVE_HIP)
  if (strcmp(s->aij, MATAIJ) != 0) {
    PetscDevice device;

    PetscCall(PetscDeviceCreate(s->backend == SUMAC_BACKEND_HIP ? PETSC_DEVICE_HIP : PETSC_DEVICE_CUDA, PETSC_DECIDE,
                                &device));
    PetscCall(PetscDeviceGetDeviceId(device, &ordinal));
    PetscCall(PetscDeviceDestroy(&device));
  }
#endif
  CallCore(s->device, SumacDeviceCreate(s->backend, (int)ordinal, &s->device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAnswer(const Round *round, const char name[], Mat A) {
  PetscReal size, error;
  Vec y;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(round->x, &y));
  PetscCall(MatMult(A, round->x, y));
  PetscCall(VecAXPY(y, -1, round->expected));
  PetscCall(VecNorm(y, NORM_2, &error));
  PetscCall(VecNorm(round->expected, NORM_2, &size));
  PetscCheck(size > 0 && error <= 1e-11 * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "the product of %s differs from Sumac's by %g of its norm", name, error / size);
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintRate(PetscInt dofs, double seconds) {
  return seconds > 0 ? PetscPrintf(PETSC_COMM_WORLD, ",%.4g", 1e-9 * (double)dofs / seconds)
                     : PetscPrintf(PETSC_COMM_WORLD, ",");
}

static const char header[] = "problem,mesh,degree,dofs,ranks,contender,local_gdofs,matmult_gdofs,cg_gdofs,"
                             "sumaccg_gdofs,setup_seconds,mesh_seconds,bytes_a_dof,bandwidth_share,flop_share\n";

static PetscErrorCode Race(const Bench *s, const Round *round, const Contender *contender) {
  double local = 0, product, iteration, fused = 0, totals[2] = {contender->bytes, contender->flops};
  const Case *c = round->arena.c;
  PetscMPIInt ranks;
  PetscInt dofs;

  PetscFunctionBeginUser;
  if (contender->apply_local) PetscCall(Time(s->device, contender->apply_local, contender->local, &local));
  PetscCall(TimeProduct(s->device, contender->A, round->x, &product));
  PetscCall(TimeIteration(s->device, contender->cg, round->x, &iteration));
  if (contender->sumaccg) PetscCall(TimeIteration(s->device, contender->sumaccg, round->x, &fused));

  PetscCall(VecGetSize(round->x, &dofs));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  const double least_traffic = totals[0] + 2 * sizeof(PetscScalar) * (double)dofs;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%s,%d,%" PetscInt_FMT ",%d,%s", c->problem->name, c->mesh->name,
                        (int)c->degree, dofs, ranks, contender->name));
  const double seconds[] = {local, product, iteration, fused};
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(seconds); i++) PetscCall(PrintRate(dofs, seconds[i]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, ",%.3g,%.3g,%.1f,%.2f,%.2f\n", contender->setup_seconds, round->mesh_seconds,
                        totals[0] / (double)dofs, least_traffic / product / s->peak_bytes,
                        totals[1] / product / s->peak_flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EnterOthers(const Bench *s, Round *round) {
  const Offsets *field = &round->arena.field;
  double entries = (double)field->num_cells * PetscSqr((double)(field->num_nodes * field->components));

  PetscFunctionBeginUser;
#if defined(SUMAC_BENCH_HAS_LIBCEED)
  for (PetscInt i = 0; i < s->options.num_backends; i++)
    if (IsBakeOff(round->arena.c->problem) && strcmp(s->options.backends[i], "none") != 0)
      PetscCall(EnterLibceed(&round->arena, s->options.backends[i], round->contenders[0].A,
                             &round->contenders[round->count++]));
#endif
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  if (entries > s->options.most_entries) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "# aij is left out; it needs -aij_entries %.2g\n", 1.1 * entries));
  } else {
    PetscCall(EnterAij(&round->arena, s->aij, &round->contenders[round->count++]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EnterAll(const Bench *s, Round *round) {
  Contender *sumac = &round->contenders[round->count++];
  Arena *arena = &round->arena;

  PetscFunctionBeginUser;
  arena->device = s->device;
  PetscCall(AddForm(arena->c, arena->dm, &arena->state));
  PetscCall(DMCreateGlobalVector(arena->dm, &round->x));
  PetscCall(DMCreateLocalVector(arena->dm, &arena->local_x));
  PetscCall(VecSetRandom(round->x, NULL));
  PetscCall(DMGlobalToLocal(arena->dm, round->x, INSERT_VALUES, arena->local_x));
  PetscCall(EnterSumac(arena, sumac));
  PetscCall(EnterOthers(s, round));
  PetscCall(VecDuplicate(round->x, &round->expected));
  PetscCall(MatMult(sumac->A, round->x, round->expected));
  PetscCall(CreateSolver(sumac->A, KSPSUMACCG, round->x, &sumac->sumaccg));
  for (Contender *each = sumac; each < sumac + round->count; each++) {
    PetscCall(CheckAnswer(round, each->name, each->A));
    PetscCall(CreateSolver(each->A, KSPCG, round->x, &each->cg));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndRound(Round *round) {
  PetscFunctionBeginUser;
  for (Contender *each = round->contenders; each < round->contenders + round->count; each++) {
    if (each->destroy_local) PetscCall(each->destroy_local(each->local));
    PetscCall(KSPDestroy(&each->cg));
    PetscCall(KSPDestroy(&each->sumaccg));
    PetscCall(MatDestroy(&each->A));
  }
  PetscCall(VecDestroy(&round->x));
  PetscCall(VecDestroy(&round->expected));
  PetscCall(VecDestroy(&round->arena.state));
  PetscCall(VecDestroy(&round->arena.local_x));
  PetscCall(PetscFree(round->arena.field.offsets));
  PetscCall(PetscFree(round->arena.coordinates.offsets));
  PetscCall(DMDestroy(&round->arena.dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCase(Bench *s, const Case *c) {
  Round round = {.arena = {.c = c}};
  DM coordinate_dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(c, &round.arena.dm, &round.mesh_seconds));
  PetscCall(DMGetCoordinateDM(round.arena.dm, &coordinate_dm));
  PetscCall(GetOffsets(c->mesh, round.arena.dm, &round.arena.field));
  PetscCall(GetOffsets(c->mesh, coordinate_dm, &round.arena.coordinates));
  PetscCall(TakeTurn(TURN_SET_UP));
  if (!s->device) PetscCall(OpenDevice(s));
  PetscCall(EnterAll(s, &round));
  PetscCall(TakeTurn(TURN_TIME));
  if (s->peak_bytes == 0) {
    PetscCall(MeasureRoofs(s->device, s->backend != SUMAC_BACKEND_CPU, &s->peak_bytes, &s->peak_flops));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "# %s, measured at %.0f GB/s and %.0f Gflop/s\n",
                          SumacDeviceGetName(s->device), 1e-9 * s->peak_bytes, 1e-9 * s->peak_flops));
  }
  for (int i = 0; i < round.count; i++) PetscCall(Race(s, &round, &round.contenders[i]));
  PetscCall(TakeTurn(TURN_NONE));
  PetscCall(EndRound(&round));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With vectors on the host, only the local operator runs on a GPU without copies. */
static PetscErrorCode ChooseHardware(Bench *s) {
  char type[64] = "", backend[64] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_sumac_backend", backend, sizeof backend, NULL));
  s->aij = strcmp(type, VECCUDA) == 0 ? MATAIJCUSPARSE : strcmp(type, VECHIP) == 0 ? MATAIJHIPSPARSE : MATAIJ;
  const char *name = strcmp(s->aij, MATAIJ) == 0 ? backend : type;
  s->backend = strcmp(name, "cuda") == 0  ? SUMAC_BACKEND_CUDA
               : strcmp(name, "hip") == 0 ? SUMAC_BACKEND_HIP
                                          : SUMAC_BACKEND_CPU;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Bench s = {0};
  Options *o = &s.options;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", "none")); /* `products` times the other forms. */
  PetscCall(ChooseHardware(&s));
  PetscCall(ReadOptions(s.backend, o));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s", header));
#if !defined(SUMAC_BENCH_HAS_LIBCEED)
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "# libCEED is left out; pkg-config found no ceed when CMake ran\n"));
#endif
  for (PetscInt k = 0; k < o->num_problems * o->num_meshes * o->num_degrees * o->num_sizes; k++) {
    const PetscInt space = k / o->num_sizes, family = space / o->num_degrees;
    Case c = {.degree = o->degrees[space % o->num_degrees],
              .dofs = o->sizes[k % o->num_sizes],
              .from_gallery = o->from_gallery};

    PetscCall(FindProblem(o->problems[family / o->num_meshes], &c.problem));
    PetscCall(FindMeshKind(o->meshes[family % o->num_meshes], &c.mesh));
    PetscCall(RunCase(&s, &c));
  }
  for (int i = 0; i < MOST; i++) {
    PetscCall(PetscFree(o->problems[i]));
    PetscCall(PetscFree(o->meshes[i]));
    PetscCall(PetscFree(o->backends[i]));
  }
  SumacDeviceDestroy(&s.device);
  PetscCall(PetscFinalize());
  return 0;
}
