/* Plans of the legacy interface: an algorithm under a math type, named algo1 or algo1_tensor. */
#pragma once

#include "target/cudnn/description.h"

struct legacy {
    const struct api *api;
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t x, y, bias;
    cudnnActivationDescriptor_t activation;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t convolution;

    const struct description *description;
    bool described;         /* the descriptors hold the current case */
    struct outcome refusal; /* why they do not, unless its status is STATUS_PASS */
};

bool legacy_owns(const char *plan_name);

/* The rest are as in struct library_table. */
void legacy_open_case(struct legacy *legacy, const struct description *description);
void legacy_list(const struct legacy *legacy, struct candidate_list *list);
bool legacy_resolve(const struct legacy *legacy, struct candidate *candidate,
                    struct outcome *outcome);
bool legacy_build(struct legacy *legacy, struct candidate *candidate, struct outcome *outcome);
bool legacy_execute(struct legacy *legacy, const struct candidate *candidate,
                    const struct problem *problem, void *workspace, struct outcome *outcome);
