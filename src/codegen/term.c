/* Writes only what varies: sizes, numbers, and the lists of spaces and fields. The loops are in kernels/term/. */
#include "codegen/term.h"

#include "codegen/matrices.h"
#include "codegen/points.h"

static void define(FILE *out, const char *name, SumacSize value) {
  fprintf(out, "#define SUMAC_%s %" PRId64 "\n", name, value);
}

static void define_three(FILE *out, const char *name, const int values[3]) {
  for (int i = 0; i < 3; i++) fprintf(out, "#define SUMAC_%s_%d %d\n", name, i, values[i]);
}

/* The role whose fields a kernel reads. A diagonal makes up their jets, and does not load their spaces. */
static SumacRole role_of_read_fields(SumacKernelKind kind) {
  return kind == SUMAC_KERNEL_DIAGONAL ? SUMAC_ROLE_INPUT : sumac_role_read(kind);
}

static void write_sizes(const SumacKernelDescription *kernel, const SumacTarget *target, FILE *out) {
  const SumacTermDescription *term = kernel->term;
  const SumacFrame frame = sumac_frame(term, kernel->face, false);
  const int passive_jets = sumac_count_jets(term, SUMAC_ROLE_PASSIVE);
  define(out, "CELL_DIM", term->cell_dim);
  define(out, "IS_TABULATED", kernel->tables != NULL);
  define(out, "KIND", kernel->kind);
  define(out, "ROUTED", sumac_is_routed(target, kernel->deterministic));
  define(out, "IS_SYMMETRIC", term->linearity == SUMAC_SYMMETRIC);
  define(out, "NUM_SLOTS", term->call.num_arguments);
  define(out, "NUM_ROWS", sumac_count_dofs(kernel, SUMAC_ROLE_OUTPUT));
  define(out, "NUM_COLUMNS", sumac_count_dofs(kernel, SUMAC_ROLE_INPUT));
  define(out, "READ_JETS", passive_jets + sumac_count_jets(term, sumac_role_read(kernel->kind)));
  define(out, "ALL_READ_JETS", passive_jets + sumac_count_jets(term, role_of_read_fields(kernel->kind)));
  define(out, "WRITTEN_JETS", sumac_count_jets(term, sumac_role_written(kernel->kind)));

  define(out, "GEOMETRY", kernel->geometry);
  define(out, "GEOMETRY_NUMBERS", sumac_count_geometry_numbers(kernel));
  define(out, "NEEDS_JACOBIAN", sumac_needs_jacobian(kernel));
  define(out, "SCALES_ONCE", sumac_scales_once(kernel));
  define(out, "NEEDS_POSITION", sumac_term_takes(term, SUMAC_FIELD_POSITION));
  define(out, "NEEDS_TANGENTS", sumac_term_takes(term, SUMAC_FIELD_JACOBIAN));
  define(out, "FACE_SIDE", kernel->face == SUMAC_NONE ? 0 : kernel->tables ? 1 : kernel->face % 2 * 2 - 1);
  define(out, "ORIENTATION", frame.coordinate[0] == 1 ? -1 : 1);
  define(out, "UNDOES_MIRRORS", term->undoes_mirrors);
  define_three(out, "COORDINATE", frame.coordinate);
}

static void write_shape(const SumacShape *shape, FILE *out) {
  define_three(out, "POINTS", shape->points);
  define(out, "JETS", shape->jets);
  define(out, "LONGEST_LINE", shape->longest_line);
  define(out, "LINES_IN_REGISTERS", shape->in_registers);
  define(out, "LINES_IN_PLANE", shape->in_plane);
  define(out, "CUBE_JET", shape->cube.jet);
  define_three(out, "CUBE", shape->cube.axis);
  define(out, "PLANE_IS_OWN", shape->own_plane);
  define(out, "PLANE_AT", (SumacSize)shape->jets * shape->cube.jet);
  define(out, "PLANE_JET", shape->plane.jet);
  define_three(out, "PLANE", shape->plane.axis);
  define(out, "CELL_WORK", shape->cell_work);
  define(out, "BLOCK_CELLS", shape->cells);
  define(out, "THREADS", shape->threads);
  define(out, "ROUNDS_AT_ONCE", shape->rounds_at_once);
  define(out, "RESIDENT_BLOCKS", shape->resident_blocks);
  define(out, "WORK_IS_SHARED", shape->work_is_shared);
}

static void write_tiling(const SumacKernelDescription *kernel, const SumacTiling *tiling, FILE *out) {
  const SumacTables *tables = kernel->tables;
  define(out, "POINTS", tables->num_points);
  define(out, "IS_CONDENSED", tables->is_condensed);
  define(out, "WEIGHTS_AT", tables->weights_at);
  define(out, "PLACES_AT", tables->places_at);
  define(out, "IN_REGISTERS", tiling->shape.in_registers);
  define(out, "WORKERS", tiling->workers);
  define(out, "CHUNK", tiling->chunk);
  define(out, "POINT_BLOCK", tiling->point_block);
  define(out, "MOST_SUMS", tiling->most_sums);
  define(out, "ROUNDS_OF_DIAGONAL", tiling->rounds);
  define(out, "SUMS_AT", tiling->sums_at);
  define(out, "JETS_AT", tiling->jets_at);
  define(out, "WRITTEN_VALUES", sumac_count_dofs(kernel, sumac_role_written(kernel->kind)));
  if (!tiling->shape.in_registers) return;
  fputs("SUMAC_CONSTANT SumacReal sumac_numbers[] = {", out);
  for (SumacSize i = 0; i < tables->length; i++) {
    if (i % 8 == 0) fputc('\n', out);
    sumac_write_number(tables->numbers[i], out);
  }
  fputs("};\n", out);
}

static void write_samples(SumacSamples samples, FILE *out) {
  for (int i = 0; i < samples.count; i++) sumac_write_number(samples.at[i], out);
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
  define(out, "POINTS_2_AT", 0);
  define(out, "WEIGHTS_2_AT", points.count);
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
  fprintf(out, "{%d, %d, %d, %d, %d, %d}", slot, term->fields[field].components * term->fields[field].width,
          term->fields[field].width, first + sumac_count_jets_before(term, role, slot), term->fields[slot].values,
          term->fields[slot].derivatives);
}

static void write_space(const SumacKernelDescription *kernel, int space, const SumacMatrix forms[6], SumacTableUse use,
                        FILE *out) {
  const SumacRole role = sumac_role(kernel->term, space);
  fprintf(out, "SUMAC_CONSTANT SumacSpace sumac_space_%d = {", space);
  write_jets(kernel, space, out);
  fprintf(out, ", %d, %d, %d, {%d, %d, %d}", role != SUMAC_ROLE_PASSIVE, kernel->term->fields[space].is_signed,
          sumac_count_dofs_before(kernel, role, space), sumac_axis_nodes(kernel, space, 0),
          sumac_axis_nodes(kernel, space, 1), sumac_axis_nodes(kernel, space, 2));
  for (int m = 0; m < 6; m++)
    fprintf(out, ", %s{(SumacMatrixKind)%d, %d, %d, %d}%s", m % 3 == 0 ? "{" : "", forms[m].kind, forms[m].rows,
            forms[m].columns, forms[m].at, m % 3 == 2 ? "}" : "");
  fprintf(out, ", {%d, %d, %d, %d, %d}};\n", use.at, use.stride, use.first_value, use.components, use.nodes);
}

static void write_field(const SumacKernelDescription *kernel, int f, FILE *out) {
  const SumacFieldDescription *field = &kernel->term->fields[f];
  const bool weighted =
      sumac_role(kernel->term, f) == SUMAC_ROLE_OUTPUT && sumac_has_basis(field) && !kernel->term->call.is_libceeds;
  const SumacPiola piola = field->own_mapping == SUMAC_MAPPING_COVARIANT       ? SUMAC_PIOLA_COVARIANT
                           : field->own_mapping == SUMAC_MAPPING_CONTRAVARIANT ? SUMAC_PIOLA_CONTRAVARIANT
                                                                               : SUMAC_PIOLA_NONE;
  fprintf(out, "SUMAC_CONSTANT SumacField sumac_field_%d = {(SumacFieldKind)%d, %d, %d, %d, (SumacPiola)%d, ", f,
          field->kind, sumac_call_first_value(&kernel->term->call, f), field->mapping != SUMAC_MAPPING_NONE, weighted,
          piola);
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
  const SumacRole written = sumac_role_written(kernel->kind);
  write_list(term, "READ_SPACES", true, SUMAC_ROLE_PASSIVE, sumac_role_read(kernel->kind), out);
  write_list(term, "READ_FIELDS", false, SUMAC_ROLE_PASSIVE, role_of_read_fields(kernel->kind), out);
  write_list(term, "WRITTEN_SPACES", true, written, written, out);
  write_list(term, "WRITTEN_FIELDS", false, written,
             kernel->kind == SUMAC_KERNEL_PRODUCT ? SUMAC_ROLE_STORED_OUTPUT : written, out);
  write_list(term, "OUTPUT_FIELDS", false, SUMAC_ROLE_OUTPUT, SUMAC_ROLE_OUTPUT, out);
  write_pairs(kernel, "DIAGONAL_PAIRS", false, out);
  write_pairs(kernel, "WRITTEN_PAIRS", true, out);
}

void sumac_write_term(const void *description, const SumacTarget *target, FILE *out) {
  const SumacKernelDescription *kernel = description;
  const SumacCall *call = &kernel->term->call;
  const SumacTiling tiling = sumac_kernel_tiling(kernel, target);
  SumacMatrix forms[SUMAC_MAX_FIELDS][6] = {0};
  fputs("#include \"term/types.h\"\n", out);
  sumac_write_call_declaration(call, out);
  write_sizes(kernel, target, out);
  write_shape(&tiling.shape, out);
  if (kernel->tables) {
    write_tiling(kernel, &tiling, out);
    if (kernel->term->at_points) sumac_write_points(kernel, target, out);
  } else {
    write_line_numbers(kernel, out);
    write_uniform_numbers(kernel, forms, out);
  }
  for (int f = 0; f < call->num_arguments; f++) {
    if (is_listed_space(kernel, f)) write_space(kernel, f, forms[f], tiling.uses[f], out);
    write_field(kernel, f, out);
  }
  write_lists(kernel, out);
  fputs("#include \"term/kernel.h\"\n", out);
  sumac_write_call_definition(call, out);
}
