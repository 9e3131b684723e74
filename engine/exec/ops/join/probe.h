#pragma once
/* Matching batches of left rows against a table, and giving the join's rows. Left columns are given as selections of
 * the batch and right ones as dictionaries over the table, so nothing is copied.
 *
 * Any number of probes may share a table. All that they change in it is the mark on matched rows. */
#include "engine/exec/ops/join/table.h"

typedef enum { SK_NO_MATCH, SK_MAYBE_MATCH, SK_MATCH } SkMatchState;

typedef struct SkProbe SkProbe;

SkProbe *sk_probe_new(const SkJoinLayout *layout, const SkOperator *join, GError **error);
void sk_probe_free(SkProbe *probe);

/* @left is as from sk_join_take_left(), and must last while the probe is busy. If it has to meet several tables,
 * @match_states has what the earlier ones gave for each row and is kept up to date; otherwise it is NULL. What follows
 * from a left row's match state is given only with the @last_table. */
bool sk_probe_start(SkProbe *probe, const SkJoinTable *table, const SkBatch *left, uint8_t *match_states,
                    bool last_table, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Starts to give the unmatched ones of up to a batch of the table's rows; for RIGHT SEMI, the matched ones. */
void sk_probe_start_right_rows(SkProbe *probe, const SkJoinTable *table, size_t first, size_t count);
bool sk_probe_is_busy(const SkProbe *probe);
/* While the probe is busy: does a batch of work, and gives rows of the join, perhaps none. */
bool sk_probe_step(SkProbe *probe, SkBatch *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;
