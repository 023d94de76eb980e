/* A context's options, and the planner's settings that follow from them and from the hardware. */
#ifndef RUNTIME_CONTEXT_SETTINGS_H
#define RUNTIME_CONTEXT_SETTINGS_H

#include "runtime/context/options.h"
#include "sharding/plan/settings.h"

#include <shale.h>

typedef struct Configuration {
    Options options;
    Settings settings;
    const Target *target; /* of generated code */
    int version;          /* counts the changes to the mesh and the options, which outdate plans */
} Configuration;

Configuration *context_configuration(const shale_context *cx);
Options *context_options(const shale_context *cx);
const Settings *context_settings(const shale_context *cx);
bool context_is_reproducible(const shale_context *cx);

/* Collective. Gives all ranks the options of rank 0, and works out the settings. An error is local.
 */
void settings_update(shale_context *cx);

#endif
