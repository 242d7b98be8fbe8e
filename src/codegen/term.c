/* Writes only what varies: sizes, numbers, and the lists of spaces and fields. kernels/interface.h says
 * what each means, and the loops are in kernels/term/. */
#include "codegen/term.h"

#include "codegen/matrices.h"
#include "codegen/points.h"
#include "runtime/constants.h"

#define NAMED(value) [value] = #value
// clang-format off
static const char *const kernel_kinds[] = {
  NAMED(SUMAC_KERNEL_PRODUCT), NAMED(SUMAC_KERNEL_TRANSPOSE), NAMED(SUMAC_KERNEL_DIAGONAL), NAMED(SUMAC_KERNEL_MATRIX),
  NAMED(SUMAC_KERNEL_CHECK)};
static const char *const geometry_kinds[] = {
  NAMED(SUMAC_GEOMETRY_AFFINE), NAMED(SUMAC_GEOMETRY_MULTILINEAR), NAMED(SUMAC_GEOMETRY_QUADRATIC),
  NAMED(SUMAC_GEOMETRY_STORED)};
static const char *const matrix_kinds[] = {
  NAMED(SUMAC_MATRIX_IDENTITY), NAMED(SUMAC_MATRIX_DENSE), NAMED(SUMAC_MATRIX_EVEN), NAMED(SUMAC_MATRIX_ODD)};
static const char *const field_kinds[] = {
  NAMED(SUMAC_FIELD_VALUE), NAMED(SUMAC_FIELD_GRADIENT), NAMED(SUMAC_FIELD_DIVERGENCE), NAMED(SUMAC_FIELD_CURL),
  NAMED(SUMAC_FIELD_STORED), NAMED(SUMAC_FIELD_WEIGHT), NAMED(SUMAC_FIELD_POSITION), NAMED(SUMAC_FIELD_JACOBIAN),
  NAMED(SUMAC_FIELD_NORMAL), NAMED(SUMAC_FIELD_TIME), NAMED(SUMAC_FIELD_DETERMINANT), NAMED(SUMAC_FIELD_CELL_SIZE),
  NAMED(SUMAC_FIELD_METRIC), NAMED(SUMAC_FIELD_FACE_SIZE), NAMED(SUMAC_FIELD_SKIPPED)};
// clang-format on

static const char *truth(bool condition) { return condition ? "true" : "false"; }

/* The role whose fields a kernel reads. A diagonal makes up their jets, and does not load their spaces. */
static SumacRole role_of_read_fields(SumacKernelKind kind) {
  return kind == SUMAC_KERNEL_DIAGONAL ? SUMAC_ROLE_INPUT : sumac_role_read(kind);
}

static void write_term_constants(const SumacKernelDescription *kernel, const SumacTarget *target, FILE *out) {
  const SumacTermDescription *term = kernel->term;
  const SumacFrame frame = sumac_frame(term, kernel->face, false);
  const int passive_jets = sumac_count_jets(term, SUMAC_ROLE_PASSIVE);
  /* Without these sizes, the check of a tensor term is one kernel for all levels of multigrid. */
  const bool is_matrix = kernel->kind == SUMAC_KERNEL_MATRIX;
  fprintf(out, "#define SUMAC_KIND %s\n#define SUMAC_GEOMETRY %s\n", kernel_kinds[kernel->kind],
          geometry_kinds[kernel->geometry]);
  // clang-format off
  SUMAC_WRITE_CONSTANTS(out, SUMAC_TERM_CONSTANTS,
    .CELL_DIM = term->cell_dim,
    .SIMPLEX_DIM = term->simplex_dim,
    .IS_TABULATED = kernel->tables != NULL,
    .AT_POINTS = term->at_points,
    .IS_DIAGONAL = kernel->kind == SUMAC_KERNEL_DIAGONAL,
    .IS_CHECK = kernel->kind == SUMAC_KERNEL_CHECK,
    .IS_SYMMETRIC = term->linearity == SUMAC_SYMMETRIC,
    .STORES_RESULTS = sumac_stores_results(target, kernel->deterministic),
    .VALUES_IN_MEMORY = sumac_keeps_values_in_memory(term, target),
    .ROLLS_DIAGONAL = sumac_rolls_diagonal(term),
    .NUM_SLOTS = term->call.num_arguments,
    .NUM_ROWS = is_matrix ? sumac_count_dofs(kernel, SUMAC_ROLE_OUTPUT) : 0,
    .NUM_COLUMNS = is_matrix ? sumac_count_dofs(kernel, SUMAC_ROLE_INPUT) : 0,
    .READ_JETS = passive_jets + sumac_count_jets(term, sumac_role_read(kernel->kind)),
    .ALL_READ_JETS = passive_jets + sumac_count_jets(term, role_of_read_fields(kernel->kind)),
    .WRITTEN_JETS = sumac_count_jets(term, sumac_role_written(kernel->kind)),
    .GEOMETRY_NUMBERS = sumac_count_geometry_numbers(kernel),
    .NEEDS_JACOBIAN = sumac_needs_jacobian(kernel),
    .NEEDS_POSITION = sumac_term_takes(term, SUMAC_FIELD_POSITION),
    .NEEDS_TANGENTS = sumac_term_takes(term, SUMAC_FIELD_JACOBIAN),
    .SCALES_ONCE = sumac_scales_once(kernel),
    .FACE_SIDE = kernel->face == SUMAC_NONE ? 0 : kernel->tables ? 1 : kernel->face % 2 * 2 - 1,
    .HAS_OUTSIDE = term->has_outside,
    .ORIENTATION = frame.coordinate[0] == 1 ? -1 : 1,
    .UNDOES_MIRRORS = term->undoes_mirrors,
    .COORDINATE_0 = frame.coordinate[0], .COORDINATE_1 = frame.coordinate[1], .COORDINATE_2 = frame.coordinate[2]);
  // clang-format on
}

static void write_block_constants(const SumacShape *shape, FILE *out) {
  SUMAC_WRITE_CONSTANTS(out, SUMAC_BLOCK_CONSTANTS, .JETS = shape->jets, .LONGEST_LINE = shape->longest_line,
                        .CELL_WORK = shape->cell_work, .BLOCK_CELLS = shape->cells, .IS_PATCH = shape->is_patch,
                        .THREADS = shape->threads, .RESIDENT_BLOCKS = shape->resident_blocks,
                        .ROUNDS_AT_ONCE = shape->rounds_at_once, .WORK_IS_SHARED = shape->work_is_shared,
                        .PLANE_IS_OWN = shape->own_plane, .PLANE_AT = (SumacSize)shape->jets * shape->cube.jet);
}

static void write_tensor_constants(const SumacShape *shape, FILE *out) {
  const SumacLayout cube = shape->cube, plane = shape->plane;
  SUMAC_WRITE_CONSTANTS(out, SUMAC_TENSOR_CONSTANTS, .POINTS_0 = shape->points[0], .POINTS_1 = shape->points[1],
                        .POINTS_2 = shape->points[2], .LINES_IN_REGISTERS = shape->in_registers,
                        .LINES_IN_PLANE = shape->in_plane, .CUBE_JET = cube.jet, .CUBE_0 = cube.axis[0],
                        .CUBE_1 = cube.axis[1], .CUBE_2 = cube.axis[2], .PLANE_JET = plane.jet,
                        .PLANE_0 = plane.axis[0], .PLANE_1 = plane.axis[1], .PLANE_2 = plane.axis[2]);
}

static void write_tiling(const SumacKernelDescription *kernel, const SumacTiling *tiling, FILE *out) {
  const SumacTables *tables = kernel->tables;
  SUMAC_WRITE_CONSTANTS(out, SUMAC_TABLE_CONSTANTS, .POINTS = tables->num_points, .IS_CONDENSED = tables->is_condensed,
                        .WEIGHTS_AT = tables->weights_at, .PLACES_AT = tables->places_at,
                        .IN_REGISTERS = tiling->shape.in_registers, .IN_TILES = tiling->in_tiles,
                        .WORKERS = tiling->workers, .CHUNK = tiling->chunk, .POINT_BLOCK = tiling->point_block,
                        .MOST_SUMS = tiling->most_sums, .ROUNDS_OF_DIAGONAL = tiling->rounds,
                        .SUMS_AT = tiling->sums_at, .JETS_AT = tiling->jets_at,
                        .WRITTEN_VALUES = sumac_count_dofs(kernel, sumac_role_written(kernel->kind)));
  if (!tiling->shape.in_registers) return;
  fputs("SUMAC_CONSTANT SumacReal sumac_numbers[] = {", out);
  for (SumacSize i = 0; i < tables->length; i++) {
    if (i % 8 == 0) fputc('\n', out);
    sumac_write_list_entry(tables->numbers[i], out);
  }
  fputs("};\n", out);
}

static void write_samples(SumacSamples samples, FILE *out) {
  for (int i = 0; i < samples.count; i++) sumac_write_list_entry(samples.at[i], out);
}

/* Those that a thread looks up by its own line. */
static void write_line_numbers(const SumacKernelDescription *kernel, FILE *out) {
  for (int axis = 0; axis < 2; axis++) {
    fprintf(out, "SUMAC_TABLE SumacReal sumac_points_%d[] = {", axis);
    write_samples(sumac_axis_points(kernel, axis), out);
    fprintf(out, "}, sumac_weights_%d[] = {", axis);
    write_samples(sumac_axis_weights(kernel, axis), out);
    fputs("};\n", out);
  }
}

static bool is_listed(const SumacKernelDescription *kernel, int field) {
  const SumacRole role = sumac_role(kernel->term, field);
  return role == SUMAC_ROLE_PASSIVE || role == role_of_read_fields(kernel->kind) ||
         role == sumac_role_written(kernel->kind);
}

static bool is_listed_space(const SumacKernelDescription *kernel, int space) {
  return kernel->term->fields[space].space == space && is_listed(kernel, space);
}

/* Those that all threads use alike. A space's six matrices are its values' on each axis, then its derivatives'. */
static void write_uniform_numbers(const SumacKernelDescription *kernel, SumacMatrix forms[][6], FILE *out) {
  const SumacSamples points = sumac_axis_points(kernel, 2);
  int at = 2 * points.count;
  fputs("SUMAC_CONSTANT SumacReal sumac_numbers[] = {\n", out);
  write_samples(points, out);
  write_samples(sumac_axis_weights(kernel, 2), out);
  fputc('\n', out);
  for (int s = 0; s < kernel->term->call.num_arguments; s++) {
    for (int m = 0; m < 6 && is_listed_space(kernel, s); m++) {
      forms[s][m] = sumac_matrix_form(kernel, s, m % 3, m >= 3);
      forms[s][m].at = at;
      at += sumac_matrix_count_numbers(kernel, s, forms[s][m]);
      sumac_write_matrix(kernel, s, m % 3, m >= 3, out);
    }
  }
  fputs("};\n", out);
}

/* Passive jets come before the active ones that are read. */
static void write_jets(const SumacKernelDescription *kernel, int field, FILE *out) {
  const SumacTermDescription *term = kernel->term;
  const SumacRole role = sumac_role(term, field);
  const int slot = term->fields[field].space == SUMAC_NONE ? field : term->fields[field].space;
  const int first = role == role_of_read_fields(kernel->kind) ? sumac_count_jets(term, SUMAC_ROLE_PASSIVE) : 0;
  fprintf(out,
          "  .jets = {.slot = %d, .components = %d, .width = %d, .first_jet = %d, .values = %s, .derivatives = %s},\n",
          slot, term->fields[field].components * term->fields[field].width, term->fields[field].width,
          first + sumac_count_jets_before(term, role, slot), truth(term->fields[slot].values),
          truth(term->fields[slot].derivatives));
}

static void write_matrix_forms(const char *member, const SumacMatrix forms[3], FILE *out) {
  fprintf(out, "  .%s = {\n", member);
  for (const SumacMatrix *m = forms; m < forms + 3; m++)
    fprintf(out, "    {.kind = %s, .rows = %d, .columns = %d, .at = %d},\n", matrix_kinds[m->kind], m->rows, m->columns,
            m->at);
  fputs("  },\n", out);
}

/* C++ takes named members only in the order of their declaration. */
static void write_space(const SumacKernelDescription *kernel, int space, const SumacMatrix forms[6], SumacTableUse use,
                        FILE *out) {
  const SumacRole role = sumac_role(kernel->term, space);
  fprintf(out, "SUMAC_CONSTANT SumacSpace sumac_space_%d = {\n", space);
  write_jets(kernel, space, out);
  fprintf(out, "  .active = %s, .is_signed = %s, .first_dof = %d, .nodes = {%d, %d, %d},\n",
          truth(role != SUMAC_ROLE_PASSIVE), truth(kernel->term->fields[space].is_signed),
          sumac_count_dofs_before(kernel, role, space), sumac_axis_nodes(kernel, space, 0),
          sumac_axis_nodes(kernel, space, 1), sumac_axis_nodes(kernel, space, 2));
  if (kernel->tables) {
    fprintf(out, "  .table = {.at = %d, .stride = %d, .first_value = %d, .components = %d, .nodes = %d},\n", use.at,
            use.stride, use.first_value, use.components, use.nodes);
  } else {
    write_matrix_forms("value", forms, out);
    write_matrix_forms("derivative", forms + 3, out);
  }
  fputs("};\n", out);
}

static void write_field(const SumacKernelDescription *kernel, int f, FILE *out) {
  const SumacFieldDescription *field = &kernel->term->fields[f];
  const bool weighted =
      sumac_role(kernel->term, f) == SUMAC_ROLE_OUTPUT && sumac_has_basis(field) && !kernel->term->call.is_libceeds;
  const char *piola = field->own_mapping == SUMAC_MAPPING_COVARIANT       ? "SUMAC_PIOLA_COVARIANT"
                      : field->own_mapping == SUMAC_MAPPING_CONTRAVARIANT ? "SUMAC_PIOLA_CONTRAVARIANT"
                                                                          : "SUMAC_PIOLA_NONE";
  fprintf(out, "SUMAC_CONSTANT SumacField sumac_field_%d = {\n", f);
  fprintf(out, "  .kind = %s, .first_value = %d, .size = %d, .sides = %d, .mapped = %s, .weighted = %s, .piola = %s,\n",
          field_kinds[field->kind], sumac_call_first_value(&kernel->term->call, f),
          kernel->term->call.arguments[f].size, 1 + field->has_both_sides, truth(field->mapping != SUMAC_MAPPING_NONE),
          truth(weighted), piola);
  write_jets(kernel, f, out);
  fputs("};\n", out);
}

static void write_list(const SumacTermDescription *term, const char *name, bool spaces, SumacRole one, SumacRole other,
                       FILE *out) {
  fprintf(out, "#define SUMAC_%s(X)", name);
  for (int f = 0; f < term->call.num_arguments; f++)
    if ((sumac_role(term, f) == one || sumac_role(term, f) == other) && (!spaces || term->fields[f].space == f))
      fprintf(out, " X(sumac_%s_%d)", spaces ? "space" : "field", f);
  fputc('\n', out);
}

/* Each written space with its trial space in a diagonal. One that has none is left out, or is paired with itself. */
static void write_pairs(const SumacKernelDescription *kernel, const char *name, bool with_all, FILE *out) {
  const SumacTermDescription *term = kernel->term;
  fprintf(out, "#define SUMAC_%s(X)", name);
  for (int s = 0; s < term->call.num_arguments; s++) {
    const int trial = kernel->kind == SUMAC_KERNEL_DIAGONAL ? term->fields[s].trial : SUMAC_NONE;
    if (sumac_is_space(term, s, sumac_role_written(kernel->kind)) && (with_all || trial != SUMAC_NONE))
      fprintf(out, " X(sumac_space_%d, sumac_space_%d)", s, trial == SUMAC_NONE ? s : trial);
  }
  fputc('\n', out);
}

static void write_lists(const SumacKernelDescription *kernel, FILE *out) {
  const SumacTermDescription *term = kernel->term;
  const SumacRole read = role_of_read_fields(kernel->kind), written = sumac_role_written(kernel->kind);
  write_list(term, "READ_SPACES", true, SUMAC_ROLE_PASSIVE, sumac_role_read(kernel->kind), out);
  write_list(term, "PASSIVE_FIELDS", false, SUMAC_ROLE_PASSIVE, SUMAC_ROLE_PASSIVE, out);
  write_list(term, "READ_FIELDS", false, read, read, out);
  write_list(term, "WRITTEN_SPACES", true, written, written, out);
  write_list(term, "WRITTEN_FIELDS", false, written,
             kernel->kind == SUMAC_KERNEL_PRODUCT ? SUMAC_ROLE_STORED_OUTPUT : written, out);
  write_list(term, "OUTPUT_FIELDS", false, SUMAC_ROLE_OUTPUT, SUMAC_ROLE_OUTPUT, out);
  write_pairs(kernel, "DIAGONAL_PAIRS", false, out);
  write_pairs(kernel, "WRITTEN_PAIRS", true, out);
}

static void write_value_list(const SumacCall *call, FILE *out) {
  fputs("#define SUMAC_EACH_VALUE(X)", out);
  for (int k = 0; k < sumac_call_values_before(call, SUMAC_NUM_ROLES); k++)
    fprintf(out, "%s X(%d)", k % 12 == 0 ? " \\\n " : "", k);
  fputc('\n', out);
}

void sumac_write_term(const void *description, const SumacTarget *target, FILE *out) {
  const SumacKernelDescription *kernel = description;
  const SumacCall *call = &kernel->term->call;
  const SumacTiling tiling = sumac_kernel_tiling(kernel, target);
  SumacMatrix forms[SUMAC_MAX_FIELDS][6] = {0};
  sumac_write_call_declaration(call, out);
  write_term_constants(kernel, target, out);
  write_block_constants(&tiling.shape, out);
  if (kernel->tables) {
    write_tiling(kernel, &tiling, out);
    if (kernel->term->at_points) sumac_write_points(kernel, target, out);
  } else {
    write_tensor_constants(&tiling.shape, out);
    write_line_numbers(kernel, out);
    write_uniform_numbers(kernel, forms, out);
  }
  for (int f = 0; f < call->num_arguments; f++) {
    if (is_listed_space(kernel, f)) write_space(kernel, f, forms[f], tiling.uses[f], out);
    write_field(kernel, f, out);
  }
  write_lists(kernel, out);
  if (sumac_keeps_values_in_memory(kernel->term, target)) write_value_list(call, out);
  fputs("#include \"term/kernel.h\"\n", out);
  /* The other kernels bring the warnings about indices. */
  SumacCall definition = *call;
  definition.is_trusted |= kernel->kind == SUMAC_KERNEL_CHECK;
  sumac_write_call_definition(&definition, out);
}
