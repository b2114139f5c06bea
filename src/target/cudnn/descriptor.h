/* cuDNN's backend descriptors, without a status check after every call.
 *
 * A scope owns the descriptors made in it and remembers the first failure; after that its
 * calls do nothing, until the status is taken. */
#pragma once

#include "target/cudnn/api.h"

typedef cudnnBackendDescriptor_t descriptor;

struct scope {
    const struct api *api;
    cudnnStatus_t status;
    ARRAY(descriptor) owned;
};

descriptor descriptor_create(struct scope *scope, cudnnBackendDescriptorType_t type);
void descriptor_finalize(struct scope *scope, descriptor target);

void descriptor_set(struct scope *scope, descriptor target, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type, int64_t count, const void *values);
void descriptor_set_integer(struct scope *scope, descriptor target,
                            cudnnBackendAttributeName_t name, int64_t value);
void descriptor_set_child(struct scope *scope, descriptor target, cudnnBackendAttributeName_t name,
                          descriptor child);

/* Returns how many values it stored, or with no room, how many there are. */
int64_t descriptor_get(struct scope *scope, descriptor source, cudnnBackendAttributeName_t name,
                       cudnnBackendAttributeType_t type, int64_t room, void *values);
int64_t descriptor_get_integer(struct scope *scope, descriptor source,
                               cudnnBackendAttributeName_t name);

/* Appends an attribute that is a run of characters. */
void descriptor_get_text(struct scope *scope, descriptor source, cudnnBackendAttributeName_t name,
                         struct text *text);

/* Reads an attribute that is a list of descriptors of `type`. The caller frees the array. */
descriptor *descriptor_get_children(struct scope *scope, descriptor source,
                                    cudnnBackendAttributeName_t name,
                                    cudnnBackendDescriptorType_t type, int64_t *count);

/* api_check of the status, which it clears. */
bool scope_check(struct scope *scope, struct outcome *outcome);

/* Destroys the descriptors, newest first. The scope can be used again. */
void scope_clear(struct scope *scope);
