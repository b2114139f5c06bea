#include "workflow/recipe.h"

#include <stdlib.h>
#include <string.h>

/* An entry is "NAME LENGTH VALUE\n". Stored runs hold these names, so they never change. */
static const char *const ingredient_names[INGREDIENT_COUNT] = {
    [INGREDIENT_OPTION] = "option", [INGREDIENT_WORD] = "word", [INGREDIENT_PRESET] = "preset",
    [INGREDIENT_CUDNN] = "cudnn",   [INGREDIENT_LIKE] = "like", [INGREDIENT_EXPECTED] = "expected",
};

void recipe_add(struct recipe *recipe, enum ingredient ingredient, const char *value)
{
    ARRAY_PUSH(&recipe->values[ingredient], memory_copy_string(value));
}

bool recipe_has(const struct recipe *recipe, enum ingredient ingredient, const char *value)
{
    for (size_t i = 0; i < recipe->values[ingredient].count; i++)
        if (strcmp(recipe->values[ingredient].items[i], value) == 0)
            return true;
    return false;
}

const char *recipe_value(const struct recipe *recipe, enum ingredient ingredient)
{
    return recipe->values[ingredient].count > 0 ? recipe->values[ingredient].items[0] : NULL;
}

void recipe_format(const struct recipe *recipe, struct text *text)
{
    for (enum ingredient ingredient = 0; ingredient < INGREDIENT_COUNT; ingredient++) {
        for (size_t i = 0; i < recipe->values[ingredient].count; i++) {
            const char *value = recipe->values[ingredient].items[i];
            text_printf(text, "%s %zu %s\n", ingredient_names[ingredient], strlen(value), value);
        }
    }
}

static enum ingredient find_ingredient(const char *name, size_t length)
{
    enum ingredient ingredient = 0;
    while (ingredient < INGREDIENT_COUNT && !(strlen(ingredient_names[ingredient]) == length &&
                                              !memcmp(ingredient_names[ingredient], name, length)))
        ingredient++;
    return ingredient;
}

bool recipe_parse(struct recipe *recipe, const char *text)
{
    while (*text) {
        size_t name_length = strcspn(text, " ");
        enum ingredient ingredient = find_ingredient(text, name_length);
        char *value;
        size_t length = strtoull(text + name_length, &value, 10);
        if (ingredient == INGREDIENT_COUNT || *value++ != ' ' || strnlen(value, length) < length ||
            value[length] != '\n')
            return false;
        char *copy = memory_allocate(length + 1, 1);
        memcpy(copy, value, length);
        ARRAY_PUSH(&recipe->values[ingredient], copy);
        text = value + length + 1;
    }
    return true;
}

void recipe_free(struct recipe *recipe)
{
    for (enum ingredient ingredient = 0; ingredient < INGREDIENT_COUNT; ingredient++) {
        for (size_t i = 0; i < recipe->values[ingredient].count; i++)
            free(recipe->values[ingredient].items[i]);
        free(recipe->values[ingredient].items);
    }
    *recipe = (struct recipe){0};
}
