/* Between the jets at a point, which are in reference space, and the QFunction's values, which are physical. */
#ifndef SUMAC_KERNELS_TERM_FIELDS_H
#define SUMAC_KERNELS_TERM_FIELDS_H

typedef struct {
  const SumacBatch *batch;
  SumacPointGeometry geometry, outside; /* The second is set where SUMAC_HAS_OUTSIDE. */
  int index;
} SumacPoint;

/* The geometry of the cell that has component c of a field. */
SUMAC_INLINE const SumacPointGeometry *sumac_side(const SumacPoint *point, SumacField field, int c) {
  return c % field.sides ? &point->outside : &point->geometry;
}

/* Where that cell's values begin. */
SUMAC_INLINE int sumac_side_values(SumacField field, int c) {
  return field.first_value + c % field.sides * (field.size / field.sides);
}

/* The coordinate of the reference cell that a direction stands for. */
SUMAC_INLINE int sumac_reference_coordinate(int direction) {
  return direction == 0 ? SUMAC_COORDINATE_0 : direction == 1 ? SUMAC_COORDINATE_1 : SUMAC_COORDINATE_2;
}

/* A QFunction sees the first reference coordinate of a mirrored cell reversed. */
SUMAC_INLINE SumacLane sumac_coordinate_sign(const SumacPointGeometry *g, int coordinate) {
  return coordinate == 0 ? g->mirror : sumac_splat(1);
}

SUMAC_INLINE SumacLane sumac_jacobian_entry(const SumacPointGeometry *g, int row, int i) {
  if (SUMAC_FACE_SIDE != 0) return g->tangents[row][i];
  return sumac_coordinate_sign(g, row) * g->jacobian[row == SUMAC_COORDINATE_0   ? 0
                                                     : row == SUMAC_COORDINATE_1 ? 1
                                                                                 : 2][i];
}

/* What multiplies a field's derivatives by coordinate i, after the cofactors. */
SUMAC_INLINE SumacLane sumac_derivative_scale(const SumacPointGeometry *g, SumacField field, int i) {
  if (!field.mapped) return sumac_coordinate_sign(g, i) * (field.weighted ? g->measure : sumac_splat(1));
  return field.weighted ? g->measure_over_det : g->inverse_det;
}

/* Which of a field's values takes the derivative of component c by coordinate i, and with what sign. */
SUMAC_INLINE int sumac_derivative_sign(SumacField field, int c, int i) {
  c /= field.sides;
  if (field.kind == SUMAC_FIELD_GRADIENT) return !SUMAC_IN_REFERENCE_SPACE || i < SUMAC_CELL_DIM;
  if (field.kind == SUMAC_FIELD_DIVERGENCE) return c == i;
  return c == i ? 0 : c == (i + 1) % 3 ? 1 : -1;
}

SUMAC_INLINE int sumac_derivative_value(SumacField field, int c, int i) {
  const int first = sumac_side_values(field, c);
  c /= field.sides;
  if (field.kind == SUMAC_FIELD_GRADIENT)
    return first + (SUMAC_IN_REFERENCE_SPACE ? i * field.jets.components + c : c * SUMAC_DIM + i);
  return first + (field.kind == SUMAC_FIELD_CURL && SUMAC_DIM == 3 ? 3 - c - i : 0);
}

/* What component e in the reference cell adds to component c, under a Piola map. */
SUMAC_INLINE SumacLane sumac_piola(const SumacPoint *point, SumacField field, int e, int c) {
  const SumacPointGeometry *g = &point->geometry;
  return g->inverse_det * (field.piola == SUMAC_PIOLA_COVARIANT ? g->cofactors[e][c] : g->jacobian[e][c]);
}

/* What component c takes on with that reversal, if the QFunction applies the Piola map. */
SUMAC_INLINE SumacLane sumac_component_sign(const SumacPoint *point, SumacField field, int c) {
  return (c == 0) == (field.piola == SUMAC_PIOLA_COVARIANT) ? point->geometry.mirror : sumac_splat(1);
}

/* A jet of component c, or under a Piola map that of the mapped component. */
SUMAC_INLINE SumacLane sumac_get_jet(const SumacPoint *point, SumacField field, const SumacLane *jets, int c, int jet) {
  if (field.piola == SUMAC_PIOLA_NONE) return jets[jet];
  if (!field.mapped) return sumac_component_sign(point, field, c) * jets[jet];
  SumacLane sum = SUMAC_EMPTY_SUM;
  SUMAC_UNROLLED (e, SUMAC_DIM)
    sum += sumac_piola(point, field, e, c) * jets[jet + (e - c) * sumac_jets_of_component(field.jets)];
  return sum;
}

SUMAC_INLINE void sumac_add_to_jet(const SumacPoint *point, SumacField field, SumacLane value, int c, int jet,
                                   SumacLane *jets) {
  if (field.piola == SUMAC_PIOLA_NONE)
    jets[jet] += value;
  else if (!field.mapped)
    jets[jet] += sumac_component_sign(point, field, c) * value;
  else
    SUMAC_UNROLLED (e, SUMAC_DIM)
      jets[jet + (e - c) * sumac_jets_of_component(field.jets)] += sumac_piola(point, field, e, c) * value;
}

/* Only loops that index registers have to be unrolled. A check has its values in memory on a GPU too. */
#if SUMAC_VALUES_IN_MEMORY || (SUMAC_IS_CHECK && SUMAC_NUM_VALUES > 64)
#define SUMAC_EACH_OF_VALUES SUMAC_ROLLED
#else
#define SUMAC_EACH_OF_VALUES SUMAC_UNROLLED
#endif

SUMAC_INLINE void sumac_stored_read(const SumacPoint *point, SumacField field, SumacStoredLane *values) {
  SUMAC_EACH_OF_VALUES (c, field.size) {
#define SUMAC_STORED_VALUE(l) *sumac_stored(point->batch, field.jets, c, point->index, l)
    const SumacStoredLane lanes = {SUMAC_FOR_LANES(SUMAC_STORED_VALUE)};
    values[field.first_value + c] = lanes;
  }
}

SUMAC_INLINE void sumac_stored_write(const SumacPoint *point, SumacField field, const SumacLane *values) {
  SUMAC_EACH_OF_VALUES (c, field.size) {
    const SumacLane value = values[field.first_value + c];
    SUMAC_UNROLLED (l, SUMAC_LANES)
      if (sumac_has_point(point->batch, point->index, l))
        *sumac_stored(point->batch, field.jets, c, point->index, l) = SUMAC_LANE(value, l);
  }
}

/* Sets a field's values. Unless they are stored, they are empty sums on entry. */
SUMAC_INLINE void sumac_field_read(const SumacPoint *point, SumacField field, const SumacLane *jets,
                                   SumacLane *values) {
#if !SUMAC_IN_SINGLE
  if (field.kind == SUMAC_FIELD_STORED) sumac_stored_read(point, field, values);
#endif
  if (field.kind == SUMAC_FIELD_STORED || field.kind == SUMAC_FIELD_SKIPPED) return;
  SUMAC_UNROLLED (c, field.jets.components) {
    const SumacPointGeometry *g = sumac_side(point, field, c);
    const int own = sumac_side_values(field, c) + c / field.sides;
    if (field.kind == SUMAC_FIELD_POSITION) {
      values[own] = g->position[c];
    } else if (field.kind == SUMAC_FIELD_NORMAL) {
      values[own] = g->normal[c];
    } else if (field.kind == SUMAC_FIELD_DETERMINANT) {
      values[own] = g->det;
    } else if (field.kind == SUMAC_FIELD_CELL_SIZE) {
      values[own] = sumac_cell_size(g);
    } else if (field.kind == SUMAC_FIELD_FACE_SIZE) {
      values[own] = sumac_face_size(g, &point->outside);
    } else if (field.kind == SUMAC_FIELD_METRIC) {
      values[own] = sumac_metric_entry(g, c / SUMAC_DIM, c % SUMAC_DIM);
    } else if (field.kind == SUMAC_FIELD_WEIGHT) {
      values[own] = g->weight;
    } else if (field.kind == SUMAC_FIELD_JACOBIAN) {
      values[own] = sumac_jacobian_entry(g, c / SUMAC_DIM, c % SUMAC_DIM);
    } else if (field.kind == SUMAC_FIELD_TIME) {
      values[own] = sumac_splat(point->batch->launch->time);
    } else if (field.kind == SUMAC_FIELD_VALUE) {
      values[own] = (field.weighted ? g->measure : sumac_splat(1)) *
                    sumac_get_jet(point, field, jets, c, sumac_value_jet(field.jets, c));
    } else {
      SUMAC_UNROLLED (i, SUMAC_DIM) {
        SumacLane sum = SUMAC_EMPTY_SUM;
        SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
          const SumacLane jet = sumac_get_jet(point, field, jets, c, sumac_derivative_jet(field.jets, c, d));
          if (field.mapped)
            sum += g->cofactors[d][i] * jet;
          else if (sumac_reference_coordinate(d) == i)
            sum = jet;
        }
        const SumacReal sign = sumac_derivative_sign(field, c, i);
        if (sign != 0) values[sumac_derivative_value(field, c, i)] += sign * sumac_derivative_scale(g, field, i) * sum;
      }
    }
  }
}

/* The transpose of that: adds a field's values to the jets. */
SUMAC_INLINE void sumac_field_write(const SumacPoint *point, SumacField field, const SumacLane *values,
                                    SumacLane *jets) {
  if (field.kind == SUMAC_FIELD_STORED) sumac_stored_write(point, field, values);
  if (field.kind == SUMAC_FIELD_STORED || field.kind == SUMAC_FIELD_SKIPPED) return;
  SUMAC_UNROLLED (c, field.jets.components) {
    const SumacPointGeometry *g = sumac_side(point, field, c);
    const int own = sumac_side_values(field, c) + c / field.sides;
    if (field.kind == SUMAC_FIELD_VALUE) {
      sumac_add_to_jet(point, field, (field.weighted ? g->measure : sumac_splat(1)) * values[own], c,
                       sumac_value_jet(field.jets, c), jets);
    } else {
      SUMAC_UNROLLED (i, SUMAC_DIM) {
        const SumacReal sign = sumac_derivative_sign(field, c, i);
        if (sign == 0) continue;
        const SumacLane scaled =
            sign * sumac_derivative_scale(g, field, i) * values[sumac_derivative_value(field, c, i)];
        SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
          if (field.mapped)
            sumac_add_to_jet(point, field, g->cofactors[d][i] * scaled, c, sumac_derivative_jet(field.jets, c, d),
                             jets);
          else if (sumac_reference_coordinate(d) == i)
            jets[sumac_derivative_jet(field.jets, c, d)] += scaled;
        }
      }
    }
  }
}

#endif
