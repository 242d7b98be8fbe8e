/* Contractions of one line with a small matrix. All sizes are constants once these are inlined, so a line stays in
 * registers. */
#ifndef SUMAC_KERNELS_TERM_LINE_H
#define SUMAC_KERNELS_TERM_LINE_H

SUMAC_INLINE bool sumac_is_folded(SumacMatrix m) { return m.kind == SUMAC_MATRIX_EVEN || m.kind == SUMAC_MATRIX_ODD; }

/* sum += m * u. A folded line holds its even part, with any middle entry, and then its odd part. */
SUMAC_INLINE void sumac_line_accumulate(SumacMatrix m, const SumacLine *u, SumacLine *sum) {
  const int even_rows = (m.rows + 1) / 2, even_columns = (m.columns + 1) / 2;
  const SumacNumbers numbers = sumac_matrix_numbers(sumac_numbers + m.at, m.rows * m.columns);
  SumacLine folded;
  SUMAC_UNROLLED (j, m.columns) {
    if (!sumac_is_folded(m) || 2 * j + 1 == m.columns)
      folded.at[j] = u->at[j];
    else if (j < even_columns)
      folded.at[j] = u->at[j] + u->at[m.columns - 1 - j];
    else
      folded.at[j] = u->at[j - even_columns] - u->at[m.columns - 1 - j + even_columns];
  }
  SUMAC_UNROLLED (i, m.rows) {
    const bool takes_even = (i < even_rows) == (m.kind == SUMAC_MATRIX_EVEN);
    SUMAC_UNROLLED (j, m.columns) {
      if (!sumac_is_folded(m) || takes_even == (j < even_columns))
        sum->at[i] += numbers[i * m.columns + j] * folded.at[j];
    }
  }
}

SUMAC_INLINE void sumac_line_unfold(SumacMatrix m, const SumacLine *sum, SumacLine *v) {
  const int even_rows = (m.rows + 1) / 2;
  SUMAC_UNROLLED (i, m.rows) {
    if (!sumac_is_folded(m) || 2 * i + 1 == m.rows)
      v->at[i] = sum->at[i];
    else if (i < even_rows)
      v->at[i] = sum->at[i] + sum->at[even_rows + i];
    else
      v->at[i] = sum->at[m.rows - 1 - i] - sum->at[even_rows + m.rows - 1 - i];
  }
}

/* v = m * u */
SUMAC_INLINE void sumac_line_apply(SumacMatrix m, const SumacLine *u, SumacLine *v) {
  SumacLine sum;
  SUMAC_UNROLLED (i, m.rows) sum.at[i] = m.kind == SUMAC_MATRIX_IDENTITY ? u->at[i] : SUMAC_EMPTY_SUM;
  if (m.kind != SUMAC_MATRIX_IDENTITY) sumac_line_accumulate(m, u, &sum);
  sumac_line_unfold(m, &sum, v);
}

/* v = value * u + derivative * du, where either part may be absent. */
SUMAC_INLINE void sumac_line_combine(bool has_u, SumacMatrix value, const SumacLine *u, bool has_du,
                                     SumacMatrix derivative, const SumacLine *du, SumacLine *v) {
  if (!has_du) {
    sumac_line_apply(value, u, v);
    return;
  }
  SumacLine sum;
  SUMAC_UNROLLED (i, value.rows) sum.at[i] = SUMAC_EMPTY_SUM;
  sumac_line_accumulate(derivative, du, &sum);
  if (has_u && value.kind != SUMAC_MATRIX_IDENTITY) sumac_line_accumulate(value, u, &sum);
  sumac_line_unfold(derivative, &sum, v);
  if (has_u && value.kind == SUMAC_MATRIX_IDENTITY)
    SUMAC_UNROLLED (i, value.rows) v->at[i] += u->at[i];
}

/* to = m * u, in memory. */
SUMAC_INLINE void sumac_line_apply_to(SumacMatrix m, const SumacLine *u, SumacLane *to, int stride) {
  SumacLine v;
  sumac_line_apply(m, u, &v);
  sumac_line_store(m.rows, &v, to, stride);
}

#endif
