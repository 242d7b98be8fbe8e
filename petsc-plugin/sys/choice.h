/** @file Which DMs have chosen Sumac, and with what options. Nothing here communicates. */
#ifndef SUMAC_PLUGIN_SYS_CHOICE_H
#define SUMAC_PLUGIN_SYS_CHOICE_H

#include "sys/options.h"

/** Tells whether the DMPlex's next matrix will be a `sumac` matrix, by its own type or by -mat_type. */
PetscErrorCode PluginMakesSumacMatrices(DM dm, bool *makes);

/** Gives the options of the database under the DM's prefix. */
PetscErrorCode PluginReadOptionsOfDM(DM dm, PluginOptions *options);

/** Lends the options of a DM that has chosen Sumac, and otherwise gives NULL. It has from the first time that it is
 *  found to make such matrices. Until it has made one, the options are those of the database under the DM's prefix. */
PetscErrorCode PluginGetChoice(DM dm, const PluginOptions **options);

/** Lends the same to be changed, but makes no choice. */
PetscErrorCode PluginFindChoice(DM dm, PluginOptions **options);

/** Notes that the DM has made a `sumac` matrix with these options. Those of the first become the DM's. */
PetscErrorCode PluginChooseByMatrix(DM dm, const PluginOptions *options, bool *is_first);

#endif
