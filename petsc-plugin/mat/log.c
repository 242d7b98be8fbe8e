/* The calls that a sumac matrix keeps for the AIJ matrix that it may become. Each value is then inserted under the
 * options of its own call. */
#include "mat/mat.h"

struct LogRecord {
  LogRecord *next;
  bool is_option;
  MatOption option;
  PetscBool value;
  PetscInt num_rows, num_columns, *rows, *columns;
  InsertMode mode;
  bool has_values;
  PetscScalar values[];
};

static void Append(Log *log, LogRecord *record) {
  *(log->first ? &log->last->next : &log->first) = record;
  log->last = record;
}

PetscErrorCode LogAddValues(Log *log, PetscInt num_rows, const PetscInt rows[], PetscInt num_columns,
                            const PetscInt columns[], const PetscScalar values[], InsertMode mode) {
  const size_t count = values ? (size_t)num_rows * (size_t)num_columns : 0;
  LogRecord *added;

  PetscFunctionBegin;
  PetscCall(
      PetscMalloc(sizeof *added + count * sizeof *values + (size_t)(num_rows + num_columns) * sizeof *rows, &added));
  *added = (LogRecord){.num_rows = num_rows, .num_columns = num_columns, .mode = mode, .has_values = values != NULL};
  added->rows = (PetscInt *)(added->values + count);
  added->columns = added->rows + num_rows;
  Append(log, added);
  log->has_values = true;
  PetscCall(PetscArraycpy(added->values, values, count));
  PetscCall(PetscArraycpy(added->rows, rows, num_rows));
  PetscCall(PetscArraycpy(added->columns, columns, num_columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Until there are values, an option's earlier record goes, so that setting it at each step does not add up. */
PetscErrorCode LogAddOption(Log *log, MatOption option, PetscBool value) {
  LogRecord *record = NULL;

  PetscFunctionBegin;
  if (!log->has_values) {
    log->last = NULL;
    for (LogRecord **link = &log->first; *link;) {
      if ((*link)->option == option) {
        record = *link;
        *link = record->next;
      } else {
        log->last = *link;
        link = &log->last->next;
      }
    }
  }
  if (!record) PetscCall(PluginCallocSmall(1, &record));
  *record = (LogRecord){.is_option = true, .option = option, .value = value};
  Append(log, record);
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool LogGetOption(const Log *log, MatOption option) {
  bool value = false;

  for (const LogRecord *record = log->first; record; record = record->next)
    if (record->is_option && record->option == option) value = record->value;
  return value;
}

PetscErrorCode LogCopyOptions(const Log *from, Log *to) {
  PetscFunctionBegin;
  for (const LogRecord *record = from->first; record; record = record->next)
    if (record->is_option) PetscCall(LogAddOption(to, record->option, record->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LogReplay(const Log *log, Mat A) {
  PetscFunctionBegin;
  for (const LogRecord *r = log->first; r; r = r->next)
    PetscCall(r->is_option ? MatSetOption(A, r->option, r->value)
                           : MatSetValues(A, r->num_rows, r->rows, r->num_columns, r->columns,
                                          r->has_values ? r->values : NULL, r->mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LogReplayPattern(const Log *log, Mat preallocator) {
  PetscFunctionBegin;
  for (const LogRecord *r = log->first; r; r = r->next)
    if (!r->is_option)
      PetscCall(MatSetValues(preallocator, r->num_rows, r->rows, r->num_columns, r->columns, NULL, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LogDestroy(Log *log) {
  PetscFunctionBegin;
  while (log->first) {
    LogRecord *next = log->first->next;

    PetscCall(PetscFree(log->first));
    log->first = next;
  }
  *log = (Log){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
