/* Commands to copy: each meets a trial of a stored run again, and needs no database. */
#pragma once

#include "base/text.h"
#include "store/run.h"

/* Appends, each after a space, the options that another command needs to meet the same failure:
 * the target or the folder of cuDNN (which may be NULL), and the injections, limits, timeout and
 * guards of that command line. Not --db, --plans or --skip. */
void commands_append_options(struct text *text, enum target_kind target, const char *cudnn,
                             const char *command_line);

/* Appends those options for a stored run. */
void commands_append_run_options(struct text *text, const struct run *run);

/* Each appends a whole command. What failed only in company has nothing to shrink, and is given
 * `check` too. */
void commands_append_check(struct text *text, const struct run *run, const struct conv_case *conv);
void commands_append_bisect(struct text *text, const struct run *run, const struct conv_case *conv,
                            const struct plan *plan, enum status status);

/* Appends `convfuzz check` for the case under one plan, to which the options above must be added.
 */
void commands_append_check_of_plan(struct text *text, const struct conv_case *conv,
                                   const struct plan *plan);

/* Appends " --fence" to a whole command, if it is `needed` and the options lack it: a tier may have
 * fenced what the run's command line did not. */
void commands_append_fence(struct text *text, bool needed);

/* Appends " --db FILE", unless that is the default, for a command that does need a database. */
void commands_append_database(struct text *text, const char *database);
