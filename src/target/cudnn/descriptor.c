#include "target/cudnn/descriptor.h"

#include <stdlib.h>

descriptor descriptor_create(struct scope *scope, cudnnBackendDescriptorType_t type)
{
    descriptor created = NULL;
    if (!scope->status)
        scope->status = scope->api->BackendCreateDescriptor(type, &created);
    if (created)
        ARRAY_PUSH(&scope->owned, created);
    return created;
}

void descriptor_finalize(struct scope *scope, descriptor target)
{
    if (!scope->status)
        scope->status = scope->api->BackendFinalize(target);
}

void descriptor_set(struct scope *scope, descriptor target, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    if (!scope->status)
        scope->status = scope->api->BackendSetAttribute(target, name, type, count, values);
}

void descriptor_set_integer(struct scope *scope, descriptor target,
                            cudnnBackendAttributeName_t name, int64_t value)
{
    descriptor_set(scope, target, name, CUDNN_TYPE_INT64, 1, &value);
}

void descriptor_set_child(struct scope *scope, descriptor target, cudnnBackendAttributeName_t name,
                          descriptor child)
{
    descriptor_set(scope, target, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &child);
}

int64_t descriptor_get(struct scope *scope, descriptor source, cudnnBackendAttributeName_t name,
                       cudnnBackendAttributeType_t type, int64_t room, void *values)
{
    int64_t count = 0;
    if (!scope->status)
        scope->status = scope->api->BackendGetAttribute(source, name, type, room, &count, values);
    return scope->status ? 0 : room ? MIN(count, room) : count;
}

int64_t descriptor_get_integer(struct scope *scope, descriptor source,
                               cudnnBackendAttributeName_t name)
{
    int64_t value = 0;
    descriptor_get(scope, source, name, CUDNN_TYPE_INT64, 1, &value);
    return value;
}

void descriptor_get_text(struct scope *scope, descriptor source, cudnnBackendAttributeName_t name,
                         struct text *text)
{
    int64_t room = descriptor_get(scope, source, name, CUDNN_TYPE_CHAR, 0, NULL);
    if (room <= 0)
        return;
    char *bytes = memory_allocate((size_t)room + 1, 1);
    text_append_bytes(text, bytes,
                      (size_t)descriptor_get(scope, source, name, CUDNN_TYPE_CHAR, room, bytes));
    free(bytes);
}

descriptor *descriptor_get_children(struct scope *scope, descriptor source,
                                    cudnnBackendAttributeName_t name,
                                    cudnnBackendDescriptorType_t type, int64_t *count)
{
    int64_t room = descriptor_get(scope, source, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, NULL);
    descriptor *children = memory_allocate((size_t)room, sizeof *children);
    for (int64_t i = 0; i < room; i++)
        children[i] = descriptor_create(scope, type);
    *count =
        room ? descriptor_get(scope, source, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, children)
             : 0;
    return children;
}

bool scope_check(struct scope *scope, struct outcome *outcome)
{
    cudnnStatus_t status = scope->status;
    scope->status = CUDNN_STATUS_SUCCESS;
    return api_check(scope->api, status, outcome);
}

void scope_clear(struct scope *scope)
{
    while (scope->owned.count)
        scope->api->BackendDestroyDescriptor(scope->owned.items[--scope->owned.count]);
    scope->status = CUDNN_STATUS_SUCCESS;
}
