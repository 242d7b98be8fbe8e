/* What interface.c changes in order to steer the functions of behaviours.c. */
#ifndef SUMAC_TESTS_TRACE_BEHAVIOURS_H
#define SUMAC_TESTS_TRACE_BEHAVIOURS_H

typedef struct {
  double factor, limit;
  int count, step;
  long long_step;
  float single;
  const double *table;
  double (*function)(double);
} Settings;

#endif
