/* A recipe: the text that a sweep stores with its run, from which --resume sets it up again
 * without any of the files that it was first given.
 *
 * It is a list of entries. A value may hold any bytes but NUL, since a path may. Pure. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

enum ingredient {
    INGREDIENT_OPTION, /* as typed, in the form --name or --name=value */
    INGREDIENT_WORD,   /* an argument as typed; only for comparing */
    INGREDIENT_PRESET, /* what those came to */
    INGREDIENT_CUDNN,  /* --cudnn and --like, made to work from any folder */
    INGREDIENT_LIKE,
    INGREDIENT_EXPECTED, /* one rule of --expect */
    INGREDIENT_COUNT,
};

/* All zeros is empty. */
struct recipe {
    ARRAY(char *) values[INGREDIENT_COUNT];
};

void recipe_add(struct recipe *recipe, enum ingredient ingredient, const char *value);
bool recipe_has(const struct recipe *recipe, enum ingredient ingredient, const char *value);

/* The first value, or NULL. */
const char *recipe_value(const struct recipe *recipe, enum ingredient ingredient);

void recipe_format(const struct recipe *recipe, struct text *text);

/* Adds the entries of a text of recipe_format's. False if it is not one. */
bool recipe_parse(struct recipe *recipe, const char *text);
void recipe_free(struct recipe *recipe);
